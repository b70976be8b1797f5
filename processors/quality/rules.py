"""All the rules, the grades and the classes."""

from processors.quality.daily_rules import DAILY_RULES
from processors.quality.declarations import SHARE, Learnt, Rule, Text
from processors.quality.monthly_rules import MONTHLY_RULES

__all__ = ["DAILY_RULES", "MONTHLY_RULES", "SHARE", "Learnt", "Rule", "Text"]

RULES = {rule.id: rule for rule in (*DAILY_RULES, *MONTHLY_RULES)}

GRADES = "ABCDE"
CLASSES = ("high", "normal", "abnormal")
HIGH, NORMAL, ABNORMAL = range(3)
CLASS_OF_GRADE = (HIGH, NORMAL, NORMAL, ABNORMAL, ABNORMAL)
