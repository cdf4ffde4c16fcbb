# Simplified Chinese: the page and the result files. See language.py for the notation.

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
  To review: 待审核
  All trips: 全部行程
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
  "row {n}": "第 {n} 行"
  0.5 is the threshold: 阈值为 0.5
  Source: 来源
  "{file}, rows {first} to {last}": "{file}，第 {first} 至 {last} 行"
  "{n} fixes, {faults} of them device faults": "{n} 个定位点，其中设备故障点 {faults} 个"
  Model: 模型
  "data up to batch {n}": "数据截至第 {n} 批"
  Remarks: 说明
  Confirm anomaly: 确认异常
  Clear trip: 排除嫌疑
  Add a note: 添加备注
  A lane is the trips that share an origin and a destination. Red ones have flagged hauls.: 起点和终点相同的行程构成一条线路。红色线路上有被标记的运次。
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
  "{n} blank or impossible values of {name} were filled with the usual value.": "{name}有 {n} 个空值或不可能的值，已用常见值填补。"
  Valid fixes: 数据合格率
  Completeness: 轨迹完整率
  odometer stuck: 里程表卡住
  Checks, by Great Expectations: 数据校验（Great Expectations）
  Expected that: 校验项
  Result: 结果
  First rows: 示例
  Holds: 通过
  "{n} of {all} fail: {action}": "{all} 条中有 {n} 条未通过：{action}"
  How the files were read: 文件的读取方式
  "Model {model} was trained on {n} trips by Haulwatch {version}.": "模型 {model} 由 Haulwatch {version} 用 {n} 个行程训练。"
  Awaiting a decision: 待处理
  Listed in this workbook: 本工作簿列出

  # Deciding a case.
  Status: 状态
  Open: 待审核
  Waiting for the carrier: 等待承运商答复
  "Waiting for the carrier: {n}": "等待承运商答复 {n} 个"
  Wait for carrier: 等待答复
  Confirm: 确认
  Clear this: 排除此项
  Reopen: 重新审核
  Reopened: 重新审核
  Note: 备注
  Decisions: 处理记录
  Assignee: 负责人
  Any assignee: 全部负责人
  Unassigned: 未分配
  "Assigned to {name}": "分配给 {name}"
  Assigned to nobody: 取消分配
  Withheld: 已扣款
  Recovered: 已追回
  Saved: 挽回金额
  "Withheld {withheld}, recovered {recovered}": "已扣款 {withheld}，已追回 {recovered}"
  "Withheld or recovered: {n}": "已扣款或追回 {n}"
  "Hauls: {hauls} · confirmed: {confirmed} · saved: {saved}": "运次 {hauls} · 已确认 {confirmed} · 挽回 {saved}"
  "{kind} (as it was then)": "{kind}（当时的疑点）"
  from a file: 来自文件
  through the API: 通过 API
  No name: 未署名
  Your name: 您的姓名
  A finding is not proof.: 疑点不等于证据。
  "Open {trip}": "查看 {trip}"
  "Not saved on {trip}.": "{trip} 的操作未保存。"
  Try again.: 请重试。
  A colleague or an update has changed this case. Look again, then decide.: 同事或数据更新已改变此案件，请重新查看后再处理。
  "Marks in this browser on trips that this report does not list: {n}.": "此浏览器中另有 {n} 条标记，其行程不在本报告中。"
  Download them: 下载这些标记
  That case is not listed in this report.: 本报告未列出该案件。
  None of the trips that are listed here matches.: 此处列出的行程中没有符合条件的。
  "Trips: {n}": "共 {n} 条"
  "{n} km": "{n} 公里"
  "implied {n} km/h since {time}": "自 {time} 起推算 {n} km/h"

  # The review desk.
  Haulwatch review: Haulwatch 审核台
  Sign in: 登录
  Sign out: 退出
  That case is not here. It may come with the next update.: 没有该案件，它可能在下次更新后出现。
  The review desk does not answer. Nothing can be saved until it does.: 审核台没有响应，恢复之前无法保存。
  You are signed out. Ask for a new link.: 您已退出登录，请索取新的登录链接。
  "There are no results to review yet. Run this in the workspace, and then reload the page:": "尚无可审核的结果。请在工作区中运行以下命令，然后刷新本页："
  "To sign in, open your link. Whoever runs the desk makes one with this command:": "请打开您的登录链接。审核台的管理员可用以下命令生成链接："
  Your name, which every decision of yours will carry: 您的姓名（将记入您的每一条处理记录）
  This link has been used or has expired. Ask for a new one.: 该链接已使用或已过期，请索取新的链接。
  That name cannot be used.: 不能使用这个姓名。

  # The evidence file.
  Evidence file: 证据文件
  "[withheld]": "[已隐去]"
  "Made by Haulwatch {version} on {time}.": "由 Haulwatch {version} 于 {time} 生成。"
  The names and the tracks of other trips are left out.: 其他行程的名称和轨迹均已略去。
  Source rows: 原始记录
  "These are the trip's {n} fixes as they were read, in WGS-84 and metric units.": "以下是该行程的 {n} 个定位点，坐标为 WGS-84，单位为公制。"

  # The trackers, and how the files were read.
  Trackers: 定位设备
  Trackers, the worst first: 定位设备（最差的排在最前）
  Worst day: 最差的一天
  "trackers.csv has all {n} vehicles, and devices.csv has each of their days.": "全部 {n} 辆车见 trackers.csv，逐日情况见 devices.csv。"
  Units, zones and other assumptions: 单位、时区及其他假设
  "{file} and {n} more": "{file} 及另外 {n} 个文件"
  Columns: 字段

  # The evaluation.
  Haulwatch evaluation: Haulwatch 评估
  "{labelled} of {trips} trips are labelled, {anomalous} as anomalous.": "{trips} 个行程中有 {labelled} 个带标签，其中 {anomalous} 个为异常。"
  Judged: 已判断占比
  Accuracy: 准确率
  Precision: 精确率
  Recall: 召回率
  False-positive rate: 误报率
  Recall at 2% false alarms: 误报率 2% 时的召回率
  Precision and recall: 精确率与召回率
  Fraud rate in ten score groups: 按分数分十组的异常比例
  Mean score: 平均分数
  Share that is anomalous: 异常占比
  By detector: 按检测器
  By kind: 按类型
  Overall: 总体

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
  "A haul is flagged if it is confirmed, or suspicious and not cleared. The rank follows “At least”, the lower end of the 95% confidence interval of the share. So 10 flagged hauls out of 50 rank above 1 out of 1. Choose a row to see its trips.": "已确认异常、或可疑且未排除的运次计为被标记。名次按占比的置信下限排列，因此运次很少时不会排得过高。点击一行可查看其行程。"

  # Why a row was set aside. The store and set_aside.csv hold these in English.
  "duplicate": "重复记录"
  "another position at the same time": "同一时刻有另一个位置"
  "malformed row": "格式错误的行"
  "time skipped or repeated by a clock change": "因夏令时切换而不存在或重复的时间"
  "no usable vehicle_id": "没有可用的车辆编号"
  "no usable time": "没有可用的时间"
  "no fix": "未定位"
  "lat outside -90..90": "纬度超出 -90..90"
  "lon outside -180..180": "经度超出 -180..180"
  "GPS week rollover": "GPS 周数翻转"

  # The checks on rows, and what becomes of a row that fails one.
  "vehicle_id is present and readable": "车辆编号存在且可读"
  "time is present and readable": "时间存在且可读"
  "lat is present and readable": "纬度存在且可读"
  "lat is within -90..90 deg": "纬度在 -90..90 度之内"
  "lon is present and readable": "经度存在且可读"
  "lon is within -180..180 deg": "经度在 -180..180 度之内"
  "speed_kmh is within 0..500 km/h": "速度在 0..500 km/h 之内"
  "heading_deg is within 0..360 deg": "方向在 0..360 度之内"
  "altitude_m is within -500..9000 m": "海拔在 -500..9000 m 之内"
  "load_t is within 0..500 t": "载重在 0..500 t 之内"
  "odometer_km is within 0..10000000 km": "里程表读数在 0..10000000 km 之内"
  "the device says that it had a fix": "设备报告已定位"
  "the position is not (0, 0), which trackers send for no fix": "位置不是 (0, 0)，即设备未定位时的取值"
  "the date is not 1024 weeks before the others": "日期没有比其他记录早 1024 周"
  "row set aside": "剔除该行"
  "value left blank": "该值置空"

  # The formulas of the device grades.
  "rows kept / rows read, leaving out duplicates": "保留记录 / 读取记录（不计重复）"
  "km observed / km travelled, crossing a silence or fault in a straight line": "有定位的里程 / 总里程（中断和故障处按直线计）"
  "fixes marked as device faults / rows kept": "设备故障点 / 保留记录"

terms:
  # What each detector looks at.
  motion: 物理证据
  texture: 生成轨迹
  copies: 重复轨迹
  waybill: 运单
  corridor: 路线走廊
  side_trips: 绕出停留
  detours: 绕行
  dtw_lof: 路线形状
  grid_rnn: 路线分类器
  bilstm_svdd: 读数与轨迹对照
  mutation_lstm: 前后记录对照
  sdae_sparse: 驾驶方式

  # The columns of fixes and of waybills.
  file: 文件
  row: 行号
  vehicle_id: 车辆
  trip_id: 行程编号
  time: 时间
  date: 日期
  lat: 纬度
  lon: 经度
  speed_kmh: 速度
  heading_deg: 方向
  altitude_m: 海拔
  load_t: 载重
  odometer_km: 里程表
  valid: 定位状态
  device_fault: 设备故障点
  waybill_id: 运单号
  depart_time: 起运时间
  arrive_time: 到达时间
  origin_lat: 装货地纬度
  origin_lon: 装货地经度
  dest_lat: 卸货地纬度
  dest_lon: 卸货地经度
  origin_place: 装货地
  dest_place: 卸货地
  origin_county: 装货地区划代码
  dest_county: 卸货地区划代码
  created_time: 制单时间
  distance_km: 计费里程
  weight_t: 计费重量
  amount: 运费
  carrier: 承运商
  driver: 司机
  driver_number: 司机证号
  customer: 客户

  # The kinds in the labels of the demo.
  honest: 正常
  copied: 复制轨迹
  dark: 关闭定位
  detour: 绕行
  false_destination: 虚假卸货地
  false_heading: 虚假方向
  frozen: 位置冻结
  late_waybill: 事后补单
  padded_amount: 虚报运费
  padded_distance: 虚报里程
  padded_odometer: 虚增里程表
  shifted: 轨迹平移
  shared_driver: 一人两车

messages:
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

  # What a row that fails a check holds.
  sample.blank: "{name}为空"
  sample.value: "{name}为 {value}"
