"""The reasons for a month's class. Adding up points lets a shop keep an A with one bad habit."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from processors.quality.declarations import Text
from processors.quality.rows import Floats
from processors.quality.scoring import evidence
from processors.quality.scoring.figures import Months


@dataclass(frozen=True, kw_only=True)
class Sign:
    id: str
    name: Text
    meaning: Text
    advice: Text
    finding: Text
    """A sentence with a place for the value."""
    measure: Callable[[Months], Floats] | None = None
    """None for the remarks that explain a result and are no sign of false data."""
    grave: float = inf
    """The value from which this sign alone makes a month abnormal."""
    cleared_after_days: int = 14
    """It carries over into the next month until this many days have closed without it."""

    def explain(self, value: float) -> Text:
        return Text(self.finding.en.format(value), self.finding.zh.format(value))


HABITS = (
    Sign(
        id="batch_entry",
        name=Text("Entered in a batch", "集中补录"),
        meaning=Text(
            "On many days, receipts crowd together more than any rush of customers explains.",
            "多日出现销售扎堆，客流高峰无法解释。",
        ),
        advice=Text("Scan each sale as it is made.", "卖一笔扫一笔，不要事后补录。"),
        finding=Text(
            "Sales were entered in a batch on {:.0%} of selling days.",
            "{:.0%} 的销售日存在集中补录。",
        ),
        measure=evidence.batch_entry,
        grave=0.5,
    ),
    Sign(
        id="skipped_days",
        name=Text("Days skipped", "隔日漏扫"),
        meaning=Text(
            "Several days have no sales, no cigarettes or a token few, unlike the shop's others.",
            "多日没有销售、没有卷烟销售或只有零星几笔，与平日的生意不符。",
        ),
        advice=Text(
            "Use the terminal on every open day, and tell the account manager about days off.",
            "营业日都请使用终端；休息日请告知客户经理。",
        ),
        finding=Text("{:.0f} days have next to no scans.", "有 {:.0f} 天几乎没有扫码。"),
        measure=evidence.skipped_days,
        grave=12,
    ),
    Sign(
        id="gone_dark",
        name=Text("Gone dark", "连续停用"),
        meaning=Text(
            "Three or more days in a row have no sale, in a shop too busy for that.",
            "连续三天及以上没有销售，与平日的生意不符。",
        ),
        advice=Text(
            "Find out whether the shop has shut or the terminal is broken, and start it again.",
            "请确认是歇业还是终端故障，并尽快恢复使用。",
        ),
        finding=Text(
            "No sale was scanned for {:.0f} days in a row.", "连续 {:.0f} 天没有扫码销售。"
        ),
        measure=evidence.gone_dark,
        grave=10,
    ),
    Sign(
        id="partial_scanning",
        name=Text("Only part of the sales scanned", "部分漏扫"),
        meaning=Text(
            "Counts fall short of the books, or far more is bought than is scanned.",
            "盘点数少于账面，或购进量远大于扫码销量。",
        ),
        advice=Text(
            "Scan every pack, including cash sales and those to regulars.",
            "每一包都要扫码，现金和熟客的也不例外。",
        ),
        finding=Text(
            "About {:.0%} of the cigarettes are not accounted for by scans.",
            "约 {:.0%} 的卷烟没有对应的扫码销售。",
        ),
        measure=evidence.partial_scanning,
        cleared_after_days=22,
        grave=0.5,
    ),
    Sign(
        id="false_prices",
        name=Text("False prices", "价格不实"),
        meaning=Text(
            "Prices are often far from the suggested ones, or mostly at or below wholesale.",
            "售价经常远离建议零售价，或多数接近甚至低于批发价。",
        ),
        advice=Text("Record the price that the customer really pays.", "请按顾客实付的价格录入。"),
        finding=Text(
            "{:.0%} of cigarette sales have a price that is not believable.",
            "{:.0%} 的卷烟销售价格不可信。",
        ),
        measure=evidence.false_prices,
        grave=0.5,
    ),
    Sign(
        id="part_day",
        name=Text("Only part of the day", "半日运行"),
        meaning=Text(
            "On many days the terminal runs or is used for under eight hours, or stops for hours.",
            "多日终端运行或使用不足八小时，或中途停用数小时。",
        ),
        advice=Text(
            "Keep the terminal on and in use from opening to closing.",
            "从开门到打烊都请保持终端开机并使用。",
        ),
        finding=Text(
            "The terminal was used for only part of the day on {:.0%} of selling days.",
            "{:.0%} 的销售日只在部分时段使用终端。",
        ),
        measure=evidence.part_day,
    ),
    Sign(
        id="timer_entries",
        name=Text("Entries by a timer", "定时刷单"),
        meaning=Text(
            "Receipts come at even gaps or at the same minute of each hour, as customers do not.",
            "销售间隔过于均匀，或总在每小时的同一分钟出现，不像真实客流。",
        ),
        advice=Text(
            "Enter real sales only. Entries made to fill the hours do not help.",
            "只录入真实销售，为凑时段而刷单没有用。",
        ),
        finding=Text(
            "Receipts follow a clock, by {:.0f} of 4 tests.",
            "销售时间呈定时规律（4 项检验中有 {:.0f} 项符合）。",
        ),
        measure=evidence.timer_entries,
        grave=2,
    ),
)

REMARKS = (
    Sign(
        id="low_score",
        name=Text("Rules missed", "得分偏低"),
        meaning=Text(
            "The total falls short of an A for reasons other than the size of the shop.",
            "总分未达到 A 级，且与店铺规模无关。",
        ),
        advice=Text("Start with the rules that fire most often.", "请从触发最多的规则开始改进。"),
        finding=Text(
            "Allowing for the shop's size, the total is {:.1f}.", "排除规模因素后，总分为 {:.1f}。"
        ),
    ),
    Sign(
        id="unverified",
        name=Text("Small, with nothing to check it by", "销量小且无从核对"),
        meaning=Text(
            "With no counts or purchases, a small shop looks like one that scans only some sales.",
            "没有盘点和购进记录，无法区分小店与部分漏扫。",
        ),
        advice=Text("Book deliveries in and count the stock.", "请录入到货并定期盘点。"),
        finding=Text(
            "It trades little ({:.0f} receipts a selling day), with no stock records to show it.",
            "经营量偏小（每个销售日 {:.0f} 笔），且没有库存记录可供核对。",
        ),
    ),
    Sign(
        id="too_early",
        name=Text("Too early to tell", "数据尚少"),
        meaning=Text("No day of the month has closed yet.", "本月还没有完整的一天。"),
        advice=Text("Nothing to do yet.", "暂时无需处理。"),
        finding=Text("No day of the month has closed yet.", "本月还没有完整的一天。"),
    ),
    Sign(
        id="last_month",
        name=Text("Carried over from last month", "沿用上月判断"),
        meaning=Text(
            "Too few days have closed to clear last month's signs.",
            "本月天数尚少，还不能排除上月发现的问题。",
        ),
        advice=Text("Two or three clean weeks will clear them.", "规范使用两三周即可消除。"),
        finding=Text(
            "Some of these signs are last month's, and not yet cleared.",
            "其中部分问题来自上月，尚未消除。",
        ),
    ),
    Sign(
        id="model",
        name=Text("Classed lower by the model", "模型判定偏低"),
        meaning=Text("The trained forest does not class it high.", "随机森林模型未将其判为优质。"),
        advice=Text("Start with the rules that fire most often.", "请从触发最多的规则开始改进。"),
        finding=Text("The trained forest does not class it high.", "随机森林模型未将其判为优质。"),
    ),
    Sign(
        id="clock_behind",
        name=Text("Clock eight hours behind", "时钟疑似慢八小时"),
        meaning=Text(
            "Trade starts after midnight and ends by the afternoon. The class does not go by this.",
            "销售从凌晨开始，到下午就结束。此项不影响分类。",
        ),
        advice=Text("Set the terminal's clock to Beijing time.", "请将终端时间设为北京时间。"),
        finding=Text(
            "Its hours of trade suggest a clock that is eight hours behind.",
            "从营业时段看，终端时钟疑似慢了八小时。",
        ),
    ),
)

SIGNS = {sign.id: sign for sign in (*HABITS, *REMARKS)}
