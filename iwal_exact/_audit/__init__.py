"""Checking someone else's oracle, or their log, against the exact learner."""

from .case import AuditCase
from .log import audit_log
from .log_report import LogReport
from .oracle import audit
from .oracle_report import AuditReport

__all__ = ["AuditCase", "AuditReport", "LogReport", "audit", "audit_log"]
