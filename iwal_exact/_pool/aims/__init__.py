"""What labels are for. A new aim is one file, and one entry here."""

from .base import Aim
from .learn import Learn
from .listed.aim import CompareMembers

AIMS: dict[str, type[Aim]] = {aim.kind: aim for aim in (Learn, CompareMembers)}
