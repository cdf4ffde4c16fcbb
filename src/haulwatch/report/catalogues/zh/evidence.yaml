# Simplified Chinese: findings, verdicts and the record of each check. See language.py for the notation.

labels:
  # Kinds of finding
  Reused track: 重复使用轨迹
  Twin trackers: 一车两机
  Looped track: 轨迹重发
  Plates together: 两个车牌经常同行
  Generated: 疑似生成轨迹
  Interpolated: 直线补点
  Speed mismatch: 速度不符
  Heading mismatch: 方向不符
  Odometer mismatch: 里程表不符
  Altitude mismatch: 海拔不符
  Speeding: 超速
  Faster than fleet: 快于车队
  Habit: 车辆惯常行为
  Faulty tracker: 定位设备故障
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

messages:
  # The reasons of findings. Each may also use {start}, {end}, {where} and {related_trip}.
  finding.speed_mismatch: "{start} 至 {end}（{minutes:.0f} 分钟），上报速度与轨迹不符：上报 {reported:.0f} km/h，按位置推算为 {pace:.0f} km/h。"
  finding.erratic_speed: "{start} 至 {end}（{minutes:.0f} 分钟），上报速度忽高忽低，与轨迹通常相差 {gap:.0f} km/h。"
  finding.heading_mismatch: "{start} 至 {end}（{minutes:.0f} 分钟），上报方向与实际行驶方向相差 {off:.0f}°。"
  finding.odometer_mismatch: "{start} 至 {end}（{minutes:.0f} 分钟），里程表快于轨迹：行驶 {driven:.0f} 公里，却计了 {counted:.0f} 公里。"
  finding.altitude_mismatch: "{start} 至 {end}（{minutes:.0f} 分钟），海拔来回跳动，相邻定位点相差 {off:.0f} 米。"
  finding.speeding: "{start} 至 {end}（{minutes:.0f} 分钟）{where}，平均车速 {kmh:.0f} km/h，最高 {top:.0f} km/h。"
  finding.faster_than_fleet: "{start} 至 {end}（{minutes:.0f} 分钟）{where}，平均车速 {kmh:.0f} km/h，最高 {top:.0f} km/h。本车队在此类道路上极少持续超过 {usual:.0f} km/h，定位设备可能在其他车辆上。"
  finding.interpolated: "{start} 至 {end}（{minutes:.0f} 分钟）{where}，轨迹是一条长 {km:.1f} 公里的直线，车速恒为 {kmh:.0f} km/h，疑似人为绘制。"
  finding.frozen_position: "{start} 至 {end}（{minutes:.0f} 分钟），{where}位置一直不变，而车辆行驶了 {km:.1f} 公里。"
  finding.dark_tracker: "{start} 至 {end}（{minutes:.0f} 分钟），{where}设备没有上报定位，其间车辆移动了 {km:.1f} 公里。"
  finding.shifted_stretch: "{where}轨迹突然跳出 {km:.1f} 公里，{start} 至 {end}（{minutes:.0f} 分钟）在那里行驶了 {driven:.1f} 公里，随后又跳了回来。"
  finding.unusual_stop: "{start} 至 {end}，{where}停留 {minutes:.0f} 分钟。其他车辆会经过此处，但从未停留。"
  finding.reused_track: "{start} 至 {end}（{minutes:.0f} 分钟）与车辆 {vehicle} 的行程 {related_trip} 重合，快慢节奏相同，误差不超过 {miss:.0f} 米。"
  finding.reversed_track: "{start} 至 {end}（{minutes:.0f} 分钟），轨迹是 {vehicle} 的行程 {related_trip} 的倒放，节奏相同，偏差不超过 {miss:.0f} 米。"
  finding.moved_track: "{start} 至 {end}（{minutes:.0f} 分钟），轨迹是 {vehicle} 的行程 {related_trip} 平移 {km:.0f} 公里所得，形状与节奏相同，偏差不超过 {miss:.0f} 米。"
  finding.one_record: "{start} 至 {end}（{minutes:.0f} 分钟），轨迹与 {vehicle} 的行程 {related_trip} 时刻相同，偏差不超过 {miss:.0f} 米，属同一份记录挂在两个车牌下。"
  finding.one_cab: "{start} 至 {end}（{minutes:.0f} 分钟）{where}，与 {vehicle}（行程 {related_trip}）始终处于同一位置，偏差不超过 {miss:.0f} 米。两车的间距从未拉开，两台定位设备疑似装在同一辆车上。"
  finding.looped_track: "{start} 至 {end}{where}，轨迹跳回并将 {km:.1f} 公里重发了一遍，与 {earlier:.0f} 分钟前的定位点相同，偏差不超过 {miss:.0f} 米。"
  finding.drawn: "{start} 至 {end}（{minutes:.0f} 分钟）{where}，轨迹疑似由程序绘制：全长 {km:.1f} 公里均在 {lines} 条直线的 {within} 米以内，九成时间的车速在 {low:.0f} 至 {high:.0f} km/h 之间。"
  finding.paced: "{start} 至 {end}（{minutes:.0f} 分钟）{where}，车速疑似由程序编造：行驶 {km:.1f} 公里、经过 {bends} 个弯道，九成时间的车速在 {low:.0f} 至 {high:.0f} km/h 之间，没有真实驾驶中的刹车。"
  finding.odd_motion: "{start} 至 {end}（{minutes:.0f} 分钟），轨迹比以往抖动得更厉害：偏离平稳运动 {off:.1f} m/s，正常为 {usual:.1f} m/s。"
  finding.odd_speed: "{start} 至 {end}（{minutes:.0f} 分钟），上报速度与轨迹不符：一般相差 {off:.0f} km/h，正常为 {usual:.1f} km/h。"
  finding.odd_haste: "{start} 至 {end}（{minutes:.0f} 分钟），行驶方式与本车队不同：车速 {kmh:.0f} km/h，而车队九成的行驶低于 {usual:.0f} km/h。"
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
  finding.habit: "这是 {vehicle} 的惯常行为：自本行程起的 {trips} 个行程中，有 {count} 个{what}。其余行程已并入本案。"
  finding.plates_together: "{vehicle} 与 {other} 经常同行：自本行程起 {vehicle} 的 {trips} 个行程中，有 {count} 个{what}。其余行程已并入本案。"
  finding.faulty_tracker: "{vehicle} 的定位设备需要检修：自本行程起的 {trips} 个行程中，有 {count} 个{what}。若设备完好，请询问承运商。"

  # What recurs in a habit.
  habit.speed: "上报速度与轨迹不符"
  habit.odometer: "里程表快于轨迹"
  habit.speeding: "车速过快"
  habit.one_cab: "两台定位设备始终处于同一位置"
  habit.heading: "方向与轨迹不符"
  habit.altitude: "海拔剧烈跳变"
  habit.frozen: "在行驶中位置冻结"
  habit.dark: "在行驶中定位中断"

  # The features that finding.odd_records can name.
  feature.pace: "按位置推算的速度"
  feature.turn: "转向"
  feature.interval: "上报节奏"
  feature.speed: "上报速度"
  feature.slip: "上报方向"
  feature.odometer: "里程表"
  feature.load: "载重"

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
  unverifiable.part_of_case: "该行程体现了车辆的惯常问题，已并入行程 {trip} 的案件。"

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
  abstained.outdated: "模型训练之后其方法已经改变，请重新训练模型"
  abstained.few_fixes: "定位点太少"
  abstained.few_moving_fixes: "连续行驶的定位点太少"
  abstained.too_short: "行程太短或定位太稀，看不出驾驶方式"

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
  checked.motion: "已按物理规律核对读数和轨迹。持续车速最高 {speeding_kmh:.0f} km/h。无法解释的无定位行驶最长 {dark_min:.0f} 分钟，位置冻结最长 {frozen_min:.0f} 分钟。在其他车辆不停之处最长停留 {lone_stop_min:.0f} 分钟。未通过的原因见各疑点。"
  checked.summary: "检查{subject}：得分 {score:.2f}，阈值为 0.50。"
  subject.readings: "读数是否与轨迹不符"
  subject.records: "相邻记录之间是否突变"
  subject.manner: "驾驶方式是否异常"
  subject.texture: "轨迹是否由程序生成"
  subject.copies: "轨迹是否复用其他行程"

  # Why a detector was not trained.
  untrained.switched_off: "它已被关闭"
  untrained.lacks_columns: "历史数据中没有 {columns}"
  untrained.few_long_trips: "历史数据中足够长的行程少于 {least} 个"
  untrained.few_moving_fixes: "历史数据中行驶的定位点少于 {least} 个"
  untrained.few_long_drives: "历史数据中长时间行驶的定位点少于 {least} 个"
