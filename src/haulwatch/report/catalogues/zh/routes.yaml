# Simplified Chinese: findings about routes. See language.py for the notation.

labels:
  Route deviation: 偏离路线
  Side trip: 绕出停留
  Unloading: 途中卸货
  Doubling back: 折返绕行

messages:
  finding.left_usual_routes: "{start} 至 {end}，{where}偏离本线路的常走路线 {away_km:.1f} 公里，最远相距 {off_km:.1f} 公里。其他 {others} 个行程中有 {visits} 个到过那里。全程 {km:.1f} 公里，通常为 {usual_km:.1f} 公里。"
  finding.odd_order: "{start} 至 {end}，走的是本线路的道路，但走法与通常不同。全程 {km:.1f} 公里，通常为 {usual_km:.1f} 公里。"
  finding.left_corridor: "{start} 至 {end}，{where}偏离本线路的所有常走路线 {away_km:.1f} 公里，最远相距 {off_km:.1f} 公里。其他 {others} 个行程中有 {visits} 个到过那里。全程 {km:.1f} 公里，通常为 {usual_km:.1f} 公里。"
  finding.odd_within_corridor: "没有远离本线路的道路，但走法与通常不同：全程 {km:.1f} 公里，通常为 {usual_km:.1f} 公里。"
  finding.like_anomalous_routes: "路线与本线路的异常行程相似，{start} 至 {end}（{minutes:.0f} 分钟）最为明显，只有 {percent:.0f}% 的正常行程经过那里。"
  finding.left_usual_stretch: "{start} 至 {end}，{where}偏离两地之间的常走道路 {away_km:.1f} 公里，最远相距 {off_km:.1f} 公里。经过这两地的其他 {others} 个行程中有 {visits} 个到过那里。两地之间行驶 {km:.1f} 公里，通常为 {usual_km:.1f} 公里。"
  finding.odd_on_stretch: "{start} 至 {end}，没有远离两地之间的常走道路，但走法与通常不同。两地之间行驶 {km:.1f} 公里，通常为 {usual_km:.1f} 公里。"
  finding.rare_on_stretch: "两地之间的走法不同寻常，{start} 至 {end}（{minutes:.0f} 分钟）{where}最为明显，往来两地的其他行程中只有 {percent:.0f}% 经过那里。"
  finding.detour: "{start} 至 {end}，{where}偏离两地之间的常走道路，最远相距 {off_km:.1f} 公里。行驶 {km:.0f} 公里，而经过这两地的其他 {others} 个行程的里程中位数为 {usual_km:.0f} 公里，其中 {visits} 个到过那里。"
  finding.longer_way_back: "返程 {start} 至 {end}，{where}偏离去程路线，最远相距 {off_km:.1f} 公里，走的是车队很少走的道路。行驶 {km:.0f} 公里，去程为 {usual_km:.0f} 公里。"
  finding.side_trip: "{start} 至 {end} 驶离原路，{where}在距路线 {off_km:.1f} 公里处停留 {stood:.0f} 分钟，其他日期未见车辆在此停留。随后返回原路，往返共 {km:.1f} 公里。"
  finding.side_trip_with_load: "{start} 至 {end} 驶离原路，{where}在距路线 {off_km:.1f} 公里处停留 {stood:.0f} 分钟，其他日期未见车辆在此停留。随后返回原路，往返共 {km:.1f} 公里。{load}：停留前 {before_t:.1f} 吨，停留后 {after_t:.1f} 吨。"
  finding.unloading: "{start} 至 {end}，{where}停留 {minutes:.0f} 分钟，载重从 {before_t:.1f} 吨降至 {after_t:.1f} 吨。其他日期未见车辆在此停留。"
  finding.doubling_back: "{start} 至 {end}，{where}用 {minutes:.0f} 分钟行驶 {km:.1f} 公里后回到原处，途中没有长时间停留。"
  load.fell: "载重下降"
  load.rose: "载重上升"
  load.held: "载重没有下降"
  checked.detours: "已将 {km:.0f} 公里路线与经过相同地点的其他行程或本车去程作了比较。"
  abstained.new_roads: "走过这些道路的其他行程太少"
  abstained.no_lane: "与其路线相同的其他行程太少"
  abstained.route_unobserved: "有定位的路段太少"
  abstained.several_hauls: "它包含多趟运输，且两端停留很短"
  subject.route_shape: "路线形状是否异于同线路"
  subject.known_anomalies: "路线是否类似该线路的已知异常"
  subject.corridor: "是否偏离该线路的常走路线"
  subject.side_trips: "是否中途绕出停留、途中卸货或折返绕行"
  untrained.no_lanes: "没有哪一对起点和终点有足够的行程构成线路"
  untrained.small_lanes: "没有哪条线路有 {least} 个正常行程"
