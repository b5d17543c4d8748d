"""The one table of names: what plants call their measurements, sampling points, units and gaps.

Words are separated by "|". Letter case, spaces, hyphens and underscores do not count.
"""

from math import inf
from typing import Literal, NamedTuple


class Quantity(NamedTuple):
    """`sampled` says what a name without a side means: nothing, the influent, or the plant itself."""

    aliases: str
    dimension: str
    low: float
    high: float
    sampled: Literal["either side", "influent", "plant"] = "either side"


QUANTITIES = {
    "tp": Quantity(
        "tp|t p|total p|tot p|p tot|p total|phosphorus|phosphorous|phos|t phos|总磷|總磷|phosphor|p ges"
        "|gesamtphosphor",
        "concentration", 0, 5_000,
    ),
    "nh3": Quantity(
        "nh3|nh3 n|nh4|nh4 n|ammonia|ammonium|ammonia nitrogen|ammonium nitrogen|ammoniacal nitrogen"
        "|ammonical nitrogen|ammoniacal|amm|amm n|amm nitrogen|nitrogen ammonia|氨氮|ammoniumstickstoff",
        "concentration", 0, 9_000,
    ),
    "cod": Quantity(
        "cod|cod cr|chemical oxygen demand|化学需氧量|化學需氧量|csb", "concentration", 0, 500_000,
    ),
    "bod": Quantity(
        "bod|bod 5|biochemical oxygen demand|biological oxygen demand|生化需氧量|五日生化需氧量|bsb|bsb 5",
        "concentration", 0, 500_000,
    ),
    "tn": Quantity(
        "tn|t n|total n|tot n|n tot|total nitrogen|tot nitrogen|nitrogen total|总氮|總氮|n ges"
        "|gesamtstickstoff|gebundener stickstoff",
        "concentration", 0, 9_000,
    ),
    "no3": Quantity("no3 n|nitrate n|nitrate nitrogen|硝酸盐氮|硝态氮|硝氮", "concentration", 0, 9_000),
    "ss": Quantity(
        "ss|tss|suspended solids|susp solids|sus solids|悬浮物|懸浮物|悬浮固体", "concentration", 0, 500_000,
    ),
    "ph": Quantity("ph|p h|酸碱度", "pH", 0, 14, "influent"),
    "flow": Quantity(
        "flow|flow rate|流量|水量|处理水量|处理量|废水排放量|污水排放量|小时流量|瞬时流量|durchfluss",
        "flow", 0, inf, "influent",
    ),
    "do": Quantity("do|d o|dissolved oxygen|溶解氧|溶氧", "concentration", 0, 50, "plant"),
    "mlss": Quantity("mlss|mixed liquor suspended solids|污泥浓度", "concentration", 0, 100_000, "plant"),
    "orp": Quantity("orp|redox|氧化还原电位", "potential", -2_000, 2_000, "plant"),
    "temperature": Quantity(
        "temperature|temp|水温|水溫|温度|溫度|temperatur", "temperature", -50, 80, "plant",
    ),
    "rainfall": Quantity("rainfall|rain|precipitation|降雨|降雨量|降水量|雨量", "depth", 0, 5_000, "plant"),
}  # fmt: skip

WORDS = {
    "influent": "influent|inlet|inflow|incoming|raw sewage|进水|進水|进口|进水口|入口|入水|原水|zulauf",
    "effluent": "effluent|outlet|outflow|outfall|出水|出口|出水口|排口|排放口|尾水|ablauf",
    # These name a side in a column's name, but mean other things in a title.
    "short influent": "in|inf|infl|raw",
    "short effluent": "out|eff|effl|final|fnl|fe|treated",
    "no side": "进出水|进出口|effluent treatment",
    "tank": "aeration|aerobic|tank|basin|reactor|好氧池|好氧|曝气池|生化池|氧化沟|末端",
    "filler": "total|tot|concentration|conc|value|level|water|wastewater|as n|as p|n|of|daily|hourly|mean"
    "|average|avg|online|lab|measured|sample|sampling|浓度|濃度|值|含量|均值|平均|日均|在线|实测|监测|采样",
    "time": "time|date|datetime|timestamp|时间|時間|日期|时刻|datum|zeit|uhrzeit",
    "a permit limit": "limit|limits|permit|consent|standard|threshold|限值|标准|上限|下限|grenzwert",
    "a load": "load|loads|loading|排放量|负荷|总量|fracht",
    "not a plain measurement": "removal|efficiency|reduction|ratio|target|setpoint|predicted|forecast|dose"
    "|dosing|flag|status|alarm|min|max|minimum|maximum|soluble|filtered|dissolved|ortho|po4|air"
    "|ambient|sludge|primary|去除率|削减|设定|预测|投加|标记|状态|最大|最小|污泥",
}

# Whole names of the columns that give a table its shape.
ROLES = {
    "year": "year|yr|yyyy|jahr|年|年份",
    "month": "month|mon|mm|monat|月|月份",
    "day": "day|dd|day of month|日",
    "date": "date|datum|日期",
    "hour": "hour|hr|时|小时",
    "minute": "minute|分",
    "parameter": "parameter|parameter name|parameter description|analyte|determinand|variable|tag|tag name"
    "|监测项目|监测因子|项目|指标|污染物",
    "value": "value|result|reading|dmr value|监测值|数值|结果|浓度",
    "unit": "unit|units|dmr value unit|result unit|单位",
    "point": "sample point|sampling point|location|site|station|plant|监测点|监测点位|点位|采样点"
    "|sample location|sampling location|sample site|sampling site|monitoring point",
    "place": "monitoring location|monitoring location code|location code|outfall|outfall number|outfall id"
    "|npdes permit number|permit number|facility|facility name|plant name|site name|works",
    "statistic": "statistical base|statistical base code|statistic|aggregate|aggregation",
    "clock suffix": "am pm|time zone|tz|utc offset|gmt offset|时区",
}
# The last word of the name of a column that says whether a reading can be trusted.
FLAG_WORDS = "quality|status|flags?|qc|qualifier|valid|validity|标记|标识|状态"

# What such columns, and those of places, hold. Pass and fail are absent: they may judge the plant instead.
CODES = {
    "good": "good|ok|okay|valid|normal|approved|verified|validated|=|正常|有效|n(正常)",
    "bad": "bad|invalid|uncertain|questionable|suspect|rejected|fault|faulty|error|offline|stale|cal"
    "|calibration|calibrating|maintenance|comm fail|故障|无效|校准|维护|停运",
    "<": "<|<=|≤",
    ">": ">|>=|≥",
    "receiving water": "rw|receiving water|river|stream|upstream|downstream",
}
# A compound's weight as that of its nitrogen or phosphorus, and the words that then name the quantity.
COMPOUNDS = {
    "nh4": (0.7765, "nh4"),
    "nh3": (0.8224, "nh3"),
    "no3": (0.2259, "no3 n"),
    "po4": (0.3261, ""),
    "p2o5": (0.4364, ""),
}


class Unit(NamedTuple):
    """A value in our unit is `scale * value + shift`. The pattern sees lower-case NFKC text."""

    pattern: str
    dimension: str
    scale: float = 1
    shift: float = 0


_PER = r"(?:[ -]?(?:nh[34]-?n|n|p|o2|cod))?(?: ?/ ?|[ _.·*]|[ _]per[ _])?"
_LITRE = _PER + r"(?:l|litre|liter|dm3)(?:\^?[-−]1)?"
_CUBIC_METRE = _PER + r"m\^?[-−]?3"
_A_TIME = r"(?: ?[/_] ?(?:d|day|h|hr|min|s|a|yr|天|日|小时))"
UNITS = (
    Unit(f"mg{_LITRE}|g{_CUBIC_METRE}|ppm|毫克/升", "concentration"),
    Unit(f"(?:μ|u|mc)g{_LITRE}|mg{_CUBIC_METRE}|ppb|微克/升", "concentration", 1e-3),
    Unit(f"g{_LITRE}|kg{_CUBIC_METRE}|克/升", "concentration", 1e3),
    Unit(f"(?:万 ?)?m\\^?3{_A_TIME}?|m?l{_A_TIME}|mgd|mld|gpm|万?立方米{_A_TIME}?", "flow"),
    Unit(r"(?:kg|lbs?|tons?|tonnes?|千克|公斤|万?吨)(?: ?/ ?\w+|_d|_day)?", "mass"),
    Unit(rf"[tg]{_A_TIME}|(?<=\()[tg](?=\))", "mass"),
    Unit(r"(?:°|deg(?:rees)?)[ _]?c|celsius|摄氏度|(?<=[(\[_ ])c(?=[)\]]|$)", "temperature"),
    Unit(r"(?:°|deg(?:rees)?)[ _]?f|fahrenheit|(?<=[(\[_ ])f(?=[)\]]|$)", "temperature", 5 / 9, -160 / 9),
    Unit("mv", "potential"),
    Unit("mm", "depth"),
    Unit(r"inch|inches|(?<=\()in(?=\))", "depth", 25.4),
    Unit(r"%|percent|[mμu]?mol(?:/\w+)?|[mμu]g/\w+|[a-zμ]*/(?:l|ml|dl|m3|kg)|(?<=[(\[])\w+/\w+", "other"),
)

# What stands in a cell that has no number.
MISSING = (
    "|-|--|---|—|——|–|/|\\|?|.|*|na|n/a|n.a.|nan|null|none|nil|nd|n.d.|bdl|<lod|<loq|<dl|<mdl|no data"
    "|no sample|missing|#n/a|#div/0!|#value!|#ref!|#num!|#name?|#null!"
    "|未检出|未测|无|缺测|缺失|无数据"
)
SUMMARY = (
    "total|totals|subtotal|sum|mean|average|avg|median|min|max|minimum|maximum|count|std|stdev"
    "|平均|均值|最大|最小|累计|合计|总计|小计"
)
