"""What labels are for. A new aim is one file, and one entry here."""

from .base import Aim
from .learn import Learn
from .listed.aim import CompareMembers
from .measure import Measure
from .proof.aim import Prove

AIMS: dict[str, type[Aim]] = {aim.kind: aim for aim in (Learn, CompareMembers, Prove, Measure)}
