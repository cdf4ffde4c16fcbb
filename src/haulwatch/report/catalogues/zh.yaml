# Simplified Chinese. See language.py for the notation.

between_items: "、"
between_sentences: ""

labels:
  # The page, its scripts and the workbook.
  Haulwatch report: Haulwatch 报告
  Queue: 待审队列
  Trips: 行程
  Trip: 行程
  Vehicles: 车辆
  Vehicle: 车辆
  Lanes: 线路
  Lane: 线路
  "Lane {n}": "线路 {n}"
  Data quality: 数据质量
  Devices: 设备
  Findings: 疑点
  Finding: 疑点编号
  "Times are in {zone}.": "时区：{zone}"
  Download labels.csv: 下载 labels.csv
  Trips checked: 已核查行程
  "Vehicles: {n} · {km} km": "{n} 辆车 · {km} 公里"
  Suspicious: 可疑
  Unverifiable: 无法核实
  Clear: 正常
  Confirmed: 已确认
  Cleared: 已排除
  Decided: 已处理
  To review: 待审核
  All trips: 全部行程
  For review. A finding is not proof.: 供人工复核，疑点不等于证据
  Too little usable data to say: 可用数据不足，无法判断
  At risk: 风险金额
  Amount at risk: 风险金额
  "of {n} billed": "运费合计 {n}"
  Rows kept: 保留记录
  Rows read: 读取记录
  "of {n} · device faults: {faults}": "共 {n} 条 · 设备故障点 {faults} 个"
  "Files that could not be used: {n}.": "有 {n} 个文件无法使用。"
  This browser does not keep your marks. Download them before you close the page.: 此浏览器不会保存标记，请在关闭页面前下载。
  This page needs JavaScript. trips.csv has the same trips.: 本页需要 JavaScript。相同的行程见 trips.csv。
  Search trips, places, vehicles and reasons: 搜索行程、地点、车辆或原因
  Verdict: 结论
  Kind: 类型
  Any kind: 全部类型
  Any vehicle: 全部车辆
  Any lane: 全部线路
  Start: 开始
  End: 结束
  Place: 地点
  "Lane: {name}": "线路：{name}"
  "{name} (lane {n})": "{name}（线路 {n}）"
  "Town names: GeoNames (CC BY 4.0)": 地名来源：GeoNames（CC BY 4.0）
  From: 起点
  To: 终点
  Score: 分数
  Amount: 金额
  Share: 占比
  km: 公里
  Detector: 检测器
  Detectors: 各检测器
  Latitude: 纬度
  Longitude: 经度
  Reason: 原因
  Item: 项目
  Count: 数量
  Day: 日期
  File: 文件
  No trip matches.: 没有符合条件的行程。
  Show all: 显示全部
  Show more: 显示更多
  "Trips: {n} · decided: {decided}": "共 {n} 条 · 已处理 {decided}"
  "Of {all} trips, {listed} are listed here and {drawn} have a map. trips.csv has them all.": "共 {all} 个行程，此处列出 {listed} 个，其中 {drawn} 个附有地图。完整列表见 trips.csv。"
  move: 切换
  search: 搜索
  note: 备注
  Print: 打印
  Map: 地图
  Zoom in: 放大
  Zoom out: 缩小
  Zoom to this stretch: 放大到这一段
  This trip ranks too low to be drawn here. fixes.parquet has its fixes.: 该行程排名靠后，此处未绘制。定位点见 fixes.parquet。
  Nothing was found.: 未发现异常。
  Usual routes: 常走路线
  Original: 原始轨迹
  Flagged stretch: 可疑路段
  Not observed: 无定位
  Device fault: 设备故障点
  Device faults: 设备故障点
  Stop: 停留
  Waybill: 运单
  Checks: 核查记录
  Passed: 通过
  Failed: 未通过
  Not checked: 未核对
  "Checks passed: {n}. Their records are below.": "已通过 {n} 项核查，记录见下。"
  Excess: 多计金额
  "Excess of about {n}": "约多计 {n}"
  "known excess {n}": "已知多计 {n}"
  Shared km: 共用里程
  "{n} km shared with another trip": "其中 {n} 公里与其他行程共用"
  "dispatched {time}": "{time} 派车"
  Waybill site: 运单地点
  Waybill origin: 装货地
  Waybill destination: 卸货地
  "{n} min": "{n} 分钟"
  "{n} h": "{n} 小时"
  "{n} km not observed": "其中 {n} 公里无定位"
  "Billed {n}": "运费 {n}"
  Speed, km/h: 速度（km/h）
  Heading, °: 方向（°）
  Altitude, m: 海拔（m）
  Load, t: 载重（t）
  Implied by the positions: 按位置推算
  Reported by the device: 设备上报
  Point at the map or the chart to read a fix.: 将指针移到地图或图表上，查看定位点。
  "reported {n} km/h": "上报 {n} km/h"
  "implied {n} km/h": "推算 {n} km/h"
  "row {n}": "第 {n} 行"
  0.5 is the threshold: 阈值为 0.5
  Physical evidence: 物理证据
  Generated track: 生成轨迹
  Route corridor: 路线走廊
  Route shape: 路线形状
  Route classifier: 路线分类器
  Readings against the track: 读数与轨迹对照
  Record to record: 前后记录对照
  Manner of driving: 驾驶方式
  Source: 来源
  "{file}, rows {first} to {last}": "{file}，第 {first} 至 {last} 行"
  "{n} fixes, {faults} of them device faults": "{n} 个定位点，其中设备故障点 {faults} 个"
  Model: 模型
  "data up to batch {n}": "数据截至第 {n} 批"
  Remarks: 说明
  Confirm anomaly: 确认异常
  Clear trip: 排除嫌疑
  Add a note: 添加备注
  Repeat offenders first. Choose a row to see its trips.: 多次可疑的车辆排在最前。点击一行可查看其行程。
  A lane is the trips that share an origin and a destination. Red ones have suspicious trips.: 起点和终点相同的行程构成一条线路。红色线路上有可疑行程。
  "These are the worst {n} of {all}.": "共 {all} 项，此处为最严重的 {n} 项。"
  "Each list here shows at most {n}. quality.json has them all.": "每个列表最多显示 {n} 项，完整内容见 quality.json。"
  The latest days against the weeks before: 最近几天与此前数周的对比
  Usual: 通常
  Latest: 最近
  Drifted: 明显变化
  Steady: 稳定
  Every row read: 所有记录的去向
  "Set aside: {reason}": "剔除：{reason}"
  "set_aside.csv lists each row that was not kept. {n} kept fixes are device faults, which add no distance.": "未保留的记录逐条列在 set_aside.csv 中。保留的定位点中有 {n} 个是设备故障点，不计入里程。"
  "{n} blank or impossible values of {name} were filled with the usual value.": "{name} 有 {n} 个空值或不可能的值，已用常见值填补。"
  Devices, worst day first: 设备状况（最差的排在最前）
  Valid fixes: 数据合格率
  Completeness: 轨迹完整率
  odometer stuck: 里程表卡住
  "devices.csv has all {n} vehicle days.": "全部 {n} 个车日见 devices.csv。"
  Checks, by Great Expectations: 数据校验（Great Expectations）
  Expected that: 校验项
  Result: 结果
  First rows: 示例
  Holds: 通过
  "{n} of {all} fail: {action}": "{all} 条中有 {n} 条未通过：{action}"
  How the files were read: 文件的读取方式
  Columns and assumptions: 字段与假设
  "Model {model} was trained on {n} trips by Haulwatch {version}.": "模型 {model} 由 Haulwatch {version} 用 {n} 个行程训练。"
  Awaiting a decision: 待处理
  Listed in this workbook: 本工作簿列出

  # Carriers, drivers and customers, and their rankings.
  Carrier: 承运商
  Driver: 司机
  Customer: 客户
  Carriers: 承运商
  Drivers: 司机
  Customers: 客户
  Rank: 名次
  Hauls: 运次
  Flagged: 被标记
  At least: 占比下限
  Anybody's trips: 不限承运商、司机和客户
  Hauls that began: 起运日期
  "The rankings cover {start} to {end}.": "排名的期间为 {start} 至 {end}。"
  "A haul is flagged if it is confirmed, or suspicious and not cleared. The rank follows the least share that so many hauls make likely, so a few hauls count for little. Choose a row to see its trips.": "已确认异常、或可疑且未排除的运次计为被标记。名次按占比的置信下限排列，因此运次很少时不会排得过高。点击一行可查看其行程。"

  # Kinds of finding
  Route deviation: 偏离路线
  Reused track: 重复使用轨迹
  Generated: 疑似生成轨迹
  Interpolated: 直线补点
  Speed mismatch: 速度不符
  Heading mismatch: 方向不符
  Odometer mismatch: 里程表不符
  Altitude mismatch: 海拔不符
  Speeding: 超速
  Frozen position: 位置冻结
  Dark tracker: 定位中断
  Shifted stretch: 轨迹平移
  Unusual stop: 异常停留
  Odd motion: 运动异常
  Odd speed: 速度异常
  Odd heading: 方向异常
  Odd altitude: 海拔异常
  Odd records: 记录异常
  Odd driving: 驾驶方式异常
  Origin not visited: 未到装货地
  Destination not visited: 未到卸货地
  Wrong direction: 方向相反
  No haul: 未实际运输
  Driver in two trucks: 一人同时驾驶两车
  Double haul: 运单时间冲突
  Created after haul: 事后补单
  Distance overbilled: 虚报里程
  Amount out of line: 运费偏高

  # Why a row was set aside. The store and set_aside.csv hold these in English.
  "duplicate": "重复记录"
  "another position at the same time": "同一时刻有另一个位置"
  "malformed row": "格式错误的行"
  "time skipped or repeated by a clock change": "因夏令时切换而不存在或重复的时间"
  "no usable vehicle_id": "没有可用的 vehicle_id"
  "no usable time": "没有可用的 time"
  "no fix": "未定位"
  "lat outside -90..90": "lat 超出 -90..90"
  "lon outside -180..180": "lon 超出 -180..180"
  "GPS week rollover": "GPS 周数翻转"

  # The checks on rows, and what becomes of a row that fails one.
  "vehicle_id is present and readable": "vehicle_id 存在且可读"
  "time is present and readable": "time 存在且可读"
  "lat is present and readable": "lat 存在且可读"
  "lat is within -90..90 deg": "lat 在 -90..90 deg 之内"
  "lon is present and readable": "lon 存在且可读"
  "lon is within -180..180 deg": "lon 在 -180..180 deg 之内"
  "speed_kmh is within 0..500 km/h": "speed_kmh 在 0..500 km/h 之内"
  "heading_deg is within 0..360 deg": "heading_deg 在 0..360 deg 之内"
  "altitude_m is within -500..9000 m": "altitude_m 在 -500..9000 m 之内"
  "load_t is within 0..500 t": "load_t 在 0..500 t 之内"
  "odometer_km is within 0..10000000 km": "odometer_km 在 0..10000000 km 之内"
  "the device says that it had a fix": "设备报告已定位"
  "the position is not (0, 0), which trackers send for no fix": "位置不是 (0, 0)，即设备未定位时的取值"
  "the date is not 1024 weeks before the others": "日期没有比其他记录早 1024 周"
  "row set aside": "剔除该行"
  "value left blank": "该值置空"

  # The formulas of the device grades.
  "rows kept / rows read, leaving out duplicates": "保留记录 / 读取记录（不计重复）"
  "km observed / km travelled, crossing a silence or fault in a straight line": "有定位的里程 / 总里程（中断和故障处按直线计）"
  "fixes marked as device faults / rows kept": "设备故障点 / 保留记录"

messages:
  # The reasons of findings. Each may also use {start}, {end}, {where} and {related_trip}.
  finding.speed_mismatch: "{start} 至 {end}（{minutes:.0f} 分钟），上报速度与轨迹不符：上报 {reported:.0f} km/h，按位置推算为 {pace:.0f} km/h。"
  finding.erratic_speed: "{start} 至 {end}（{minutes:.0f} 分钟），上报速度忽高忽低，与轨迹通常相差 {gap:.0f} km/h。"
  finding.heading_mismatch: "{start} 至 {end}（{minutes:.0f} 分钟），上报方向与实际行驶方向相差 {off:.0f}°。"
  finding.odometer_mismatch: "{start} 至 {end}（{minutes:.0f} 分钟），里程表快于轨迹：行驶 {driven:.0f} 公里，却计了 {counted:.0f} 公里。"
  finding.altitude_mismatch: "{start} 至 {end}（{minutes:.0f} 分钟），海拔来回跳动，相邻定位点相差 {off:.0f} 米。"
  finding.speeding: "{start} 至 {end}（{minutes:.0f} 分钟），{where}车速最高达 {kmh:.0f} km/h。"
  finding.interpolated: "{start} 至 {end}（{minutes:.0f} 分钟），{where}轨迹是一条匀速的直线，像是画出来的。"
  finding.frozen_position: "{start} 至 {end}（{minutes:.0f} 分钟），{where}位置一直不变，而车辆行驶了 {km:.1f} 公里。"
  finding.dark_tracker: "{start} 至 {end}（{minutes:.0f} 分钟），{where}设备没有上报定位，其间车辆移动了 {km:.1f} 公里。"
  finding.shifted_stretch: "{where}轨迹突然跳出 {km:.1f} 公里，{start} 至 {end}（{minutes:.0f} 分钟）在那里行驶了 {driven:.1f} 公里，随后又跳了回来。"
  finding.unusual_stop: "{start} 至 {end}，{where}停留 {minutes:.0f} 分钟。其他车辆会经过此处，但从未停留。"
  finding.left_usual_routes: "{start} 至 {end}，{where}偏离本线路的常走路线 {away_km:.1f} 公里，最远相距 {off_km:.1f} 公里。其他 {others} 个行程中有 {visits} 个到过那里。全程 {km:.1f} 公里，通常为 {usual_km:.1f} 公里。"
  finding.odd_order: "{start} 至 {end}，走的是本线路的道路，但走法与通常不同。全程 {km:.1f} 公里，通常为 {usual_km:.1f} 公里。"
  finding.left_corridor: "{start} 至 {end}，{where}偏离本线路的所有常走路线 {away_km:.1f} 公里，最远相距 {off_km:.1f} 公里。其他 {others} 个行程中有 {visits} 个到过那里。全程 {km:.1f} 公里，通常为 {usual_km:.1f} 公里。"
  finding.odd_within_corridor: "没有远离本线路的道路，但走法与通常不同：全程 {km:.1f} 公里，通常为 {usual_km:.1f} 公里。"
  finding.like_anomalous_routes: "路线与本线路的异常行程相似，{start} 至 {end}（{minutes:.0f} 分钟）最为明显，只有 {percent:.0f}% 的正常行程经过那里。"
  finding.reused_track: "{start} 至 {end}（{minutes:.0f} 分钟）与车辆 {vehicle} 的行程 {related_trip} 重合，快慢节奏相同，误差不超过 {miss:.0f} 米。"
  finding.generated: "{start} 至 {end}（{minutes:.0f} 分钟），{where}轨迹不像真实驾驶：速度波动只有 {own:.0f}%，本车队通常为 {usual:.0f}%。"
  finding.odd_motion: "{start} 至 {end}（{minutes:.0f} 分钟），轨迹比以往抖动得更厉害：偏离平稳运动 {off:.1f} m/s，正常为 {usual:.1f} m/s。"
  finding.odd_speed: "{start} 至 {end}（{minutes:.0f} 分钟），上报速度与轨迹不符：一般相差 {off:.0f} km/h，正常为 {usual:.1f} km/h。"
  finding.odd_heading: "{start} 至 {end}（{minutes:.0f} 分钟），上报方向与轨迹不符：一般相差 {off:.0f}°，正常为 {usual:.1f}°。"
  finding.odd_altitude: "{start} 至 {end}（{minutes:.0f} 分钟），海拔来回跳动：相邻定位点一般相差 {off:.0f} 米，正常为 {usual:.1f} 米。"
  finding.odd_records: "{start} 至 {end}（{minutes:.0f} 分钟），{feature}持续偏离按此前定位点作出的预测，一般相差 {off:.1f} {unit}。"
  finding.odd_driving: "速度、转弯和读数的组合不同于任何正常行程，{start} 至 {end}（{minutes:.0f} 分钟）最为明显。"
  finding.origin_not_visited: "车辆从未在运单的装货地停留，最近的停留点相距 {km:.1f} 公里。"
  finding.destination_not_visited: "车辆从未在运单的卸货地停留，最近的停留点相距 {km:.1f} 公里。"
  finding.wrong_direction: "车辆先到卸货地、后到装货地，之后没有再回卸货地。"
  finding.no_haul: "运单期间（{start} 至 {end}）车辆只移动了 {km:.1f} 公里。"
  finding.double_haul: "本运单与运单 {rival} 时间重叠，车辆不可能同时完成两者。"
  finding.driver_in_two_trucks: "司机 {driver} 同时出现在车辆 {vehicle} 的行程 {related_trip} 上。两车同时行驶了 {minutes:.0f} 分钟（{start} 至 {end}），最远相距 {km:.0f} 公里。"
  finding.created_after_haul: "运单是在运输结束 {hours:.1f} 小时后才创建的。"
  finding.distance_overbilled: "按 {billed:.0f} 公里计费，而实际运距最多 {most:.0f} 公里。"
  finding.amount_out_of_line: "运费为 {billed:,.0f}，同等运距和重量通常为 {usual:,.0f}。"
  finding.named_origin_not_visited: "车辆从未在运单的装货地“{name}”停留：最近的停留点相距 {km:.1f} 公里。"
  finding.named_destination_not_visited: "车辆从未在运单的卸货地“{name}”停留：最近的停留点相距 {km:.1f} 公里。"
  finding.did_not_go: "派车后车辆一直有定位，但没有出发（{start} 至 {end}）。"

  # The features that finding.odd_records can name.
  feature.pace: "按位置推算的速度"
  feature.turn: "转向"
  feature.interval: "上报节奏"
  feature.speed: "上报速度"
  feature.slip: "上报方向"
  feature.odometer: "里程表"
  feature.load: "载重"

  # Where something is. A name is that of a town or of one of the user's sites.
  place.in: "{name}"
  place.at: "{name}"
  place.north: "{name}以北 {km} 公里处"
  place.north_east: "{name}东北 {km} 公里处"
  place.east: "{name}以东 {km} 公里处"
  place.south_east: "{name}东南 {km} 公里处"
  place.south: "{name}以南 {km} 公里处"
  place.south_west: "{name}西南 {km} 公里处"
  place.west: "{name}以西 {km} 公里处"
  place.north_west: "{name}西北 {km} 公里处"
  place.between: "{first}与{last}之间"
  place.in_reason: "在{place}，"
  place.route: "{origin} → {destination}"

  # Why a trip is unverifiable.
  unverifiable.no_track: "没有找到对应的轨迹。"
  unverifiable.not_tracked: "运单时间不在该车有定位的时段内。"
  unverifiable.not_left: "未见车辆出发，但定位时长不足以断定其没有出发。"
  unverifiable.name_unknown: "运单上的地名未能找到。可将其加入 sites.given。"
  unverifiable.name_vague: "未见车辆到达运单地名所指之处，但地名不够明确，无法断定。"
  unverifiable.few_fixes: "可用的定位点太少。"
  unverifiable.device_faults: "设备故障点太多。"
  unverifiable.unobserved: "没有定位的里程太多。"
  unverifiable.site_unseen: "轨迹没有同时覆盖装货地和卸货地。"
  unverifiable.site_only_named: "运单只有地名而没有坐标，该地点未经核对。"
  unverifiable.wild_tracker: "轨迹看起来异常，但可能是设备故障所致。"
  unverifiable.not_judged: "没有检测器能够判断。"

  # What detectors remark about a trip.
  remark.by_detectors: "{detectors}：{remark}。"
  remark.abstained: "未判断，因为{why}"
  remark.unchecked: "无法核对{parts}"
  unchecked.origin: "装货地"
  unchecked.destination: "卸货地"
  unchecked.date: "日期"
  unchecked.distance: "里程"
  unchecked.amount: "金额"
  abstained.stranger: "车辆和所在地区都是模型没有见过的"
  abstained.few_fixes: "定位点太少"
  abstained.few_moving_fixes: "连续行驶的定位点太少"
  abstained.too_short: "行程太短或定位太稀，看不出驾驶方式"
  abstained.no_lane: "它不属于任何行程足够多的线路"
  abstained.route_unobserved: "有定位的路段太少"
  abstained.several_hauls: "它包含多趟运输，且两端停留很短"

  # The record that each check leaves. A value whose name ends in _s is a time.
  checked.went: "{from_s} 至 {to_s} 行驶 {km:.1f} 公里。"
  checked.stayed: "{from_s} 至 {to_s} 有定位，但没有出发。"
  checked.stood_at: "{from_s} 至 {to_s} 在{part}停留。"
  checked.stood_near: "{from_s} 至 {to_s} 在{part}所在城镇或其附近停留。"
  checked.stood_at_least: "至少从 {from_s} 至 {to_s} 在{part}停留。"
  checked.stood_near_at_least: "至少从 {from_s} 至 {to_s} 在{part}所在城镇或其附近停留。"
  checked.seen_at: "{from_s} 位于{part}。"
  checked.missed: "最近的停留点距{part} {km:.1f} 公里。"
  checked.unseen: "轨迹无法说明车辆是否在{part}停留。"
  checked.name_is_site: "{part}“{name}”是您提供的站点。"
  checked.name_learned: "{part}“{name}”按其他车辆为该地址停留的位置核对。"
  checked.name_is_town: "{part}“{name}”按{town}及其附近核对。"
  checked.name_vague: "{part}“{name}”可能指不止一个地点。"
  checked.name_unknown: "{part}“{name}”未能找到。"
  checked.direction: "先在装货地停留，后在卸货地停留。"
  checked.driver: "未发现同一司机在同一时间驾驶其他车辆。"
  checked.driver_elsewhere: "同一司机名下的另一辆车在同一时间也在行驶。"
  checked.no_rival: "该车的其他运单与本运单不冲突。"
  checked.date: "运单于 {created_s} 生成，晚了 {hours:.1f} 小时。"
  checked.in_time: "运单于 {created_s} 生成，早于运输结束。"
  checked.distance: "按 {billed:.0f} 公里计费，实际运距最多 {most:.0f} 公里。"
  checked.amount: "运费为 {billed:,.0f}，同等运距和重量通常为 {usual:,.0f}。"
  checked.no_measure: "尚无可与运单{part}比对的数据。"
  checked.not_stated: "运单未提供{part}。"
  checked.coverage: "{percent:.0f}% 的里程有定位，共 {fixes:,.0f} 个定位点，其中设备故障点 {faults:,.0f} 个。"
  checked.motion: "已按物理规律核对读数和轨迹。持续车速最高 {speeding_kmh:.0f} km/h。无法解释的无定位行驶最长 {dark_min:.0f} 分钟，位置冻结最长 {frozen_min:.0f} 分钟。在其他车辆不停之处最长停留 {lone_stop_min:.0f} 分钟。"
  checked.summary: "检查{subject}：得分 {score:.2f}，阈值为 0.50。"
  subject.route_shape: "路线形状是否异于同线路"
  subject.readings: "读数是否与轨迹不符"
  subject.known_anomalies: "路线是否类似该线路的已知异常"
  subject.records: "相邻记录之间是否突变"
  subject.manner: "驾驶方式是否异常"
  subject.texture: "轨迹是否由程序生成"
  subject.copies: "轨迹是否复用其他行程"
  subject.corridor: "是否偏离该线路的常走路线"

  # Why a detector was not trained.
  untrained.switched_off: "它已被关闭"
  untrained.lacks_columns: "历史数据中没有 {columns}"
  untrained.no_lanes: "没有哪一对起点和终点有足够的行程构成线路"
  untrained.small_lanes: "没有哪条线路有 {least} 个正常行程"
  untrained.few_long_trips: "历史数据中足够长的行程少于 {least} 个"
  untrained.few_moving_fixes: "历史数据中行驶的定位点少于 {least} 个"
  untrained.few_long_drives: "历史数据中长时间行驶的定位点少于 {least} 个"

  # How a file was read.
  file.not_data: "{path} 不是数据文件，未读取。"
  file.being_written: "{path} 仍在写入中。"
  file.no_rows: "只有表头，没有记录。"
  file.sheet_without_table: "工作表 {name!r} 中没有表格，未读取。"
  file.row_is_no_waybill: "第 {row} 行没有时间，不是运单，未读取。"
  file.no_arrival_column: "没有到达时间：每张运单对应派车后开始的那次运输。如有该列，请设置 input.columns.arrive_time。"
  file.no_vehicle_column: "没有车辆字段，所有记录均视为车辆 {vehicle!r}。"
  file.column_inferred: "根据取值判断，{name} 取自 {header!r} 列。"
  file.zone_given: "未注明时区的时间按 {zone} 处理。"
  file.zone_assumed: "未注明时区的时间按 UTC 处理。如有不符，请指定 --timezone。"
  file.years_corrected: "元旦前后有 {n:,} 个时间的年份有误，已更正。"
  file.datum_converted: "坐标已从 {datum} 转换为 WGS-84。"
  file.unreadable_cells: "{name} 有 {n:,} 个单元格无法读取，已置空（首个在第 {row} 行：{text!r}）。"
  file.rounded_ids: "{name} 有 {n:,} 个单元格因按数字保存而丢失了末尾几位，已置空。请将该列按文本重新导出。"
  file.route_points_unread: "其中 {n:,} 个路线点未读取。"
  file.waypoints_unread: "其中 {n:,} 个航点未读取。"
  file.tracks_are_vehicles: "各条轨迹在同一时间位于不同地点，因此每个名称视为一辆车。"
  file.rows_withdrawn: "其数据行已撤回或已重新读取。"
  file.rows_replaced: "被该文件较新版本取代的行数：{n:,}。"
  file.unit_unsettled: "无法确定 {name} 的单位：{units} 都与位置相符。该列已置空。请在 input.units.{name} 中指定单位。"
  file.unit: "{name} 的单位按 {unit} 处理，{why}。"
  unit.from_header: "依据是表头"
  unit.from_params: "依据是 input.units"
  unit.from_other_cells: "依据是其他单元格"
  unit.from_feed: "这是此类数据的惯例"
  unit.from_size: "因为其值是百万量级的整数"
  unit.from_positions: "这与位置相符"
  unit.assumed: "这只是假定。如有不符，请设置 input.units"

  # What a row that fails a check holds.
  sample.blank: "{name} 为空"
  sample.value: "{name} 为 {value}"

  # Warnings about the trackers and the feed.
  warning.stuck_odometer: "车辆 {vehicle} 的里程表在 {days} 个行驶日中没有走动（最早为 {first}）。"
  warning.silent_feed: "数据已中断：自 {time} UTC 起没有收到定位数据。"
  warning.silent_vehicles: "有 {n} 辆车不再上报（{names}）。"
  warning.drift: "{measure}从 {usual:g} 变为 {recent:g}。"
  measure.suspicious: "可疑行程占比（%）"
  measure.unverifiable: "无法核实的行程占比（%）"
  measure.no_lane: "不属于已知线路的行程占比（%）"
  measure.device_faults: "设备故障点占比（%）"
  measure.interval: "定位间隔（秒）"
  measure.length: "行程长度（公里）"
  measure.speed: "行驶速度（km/h）"
