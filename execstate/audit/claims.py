"""Whether the policy claimed to be holding something.

Without the key ``holding``, rules read the reasoning, in English only. Each clause asserts a full
hand, takes that back (denial, doubt or release), or does neither (intention, condition, the
past). The last clause that does one of the first two decides.
"""

import re
from collections.abc import Iterator

from execstate.core.record import Action

_CONTRACTIONS = {
    r"[\u2018\u2019]": "'",
    r"[*`\"“”]": "",
    r"\bcan't\b|\bcannot\b": "can not",
    r"\bwon't\b": "will not",
    r"n't\b": " not",
    r"\bi'?m\b": "i am",
    r"'re\b": " are",
    r"'ve\b": " have",
    r"'ll\b": " will",
    r"'d\b": " would",
    r"\bdid (?:\w+ly )?(?:pick|grasp|lift|grab)\b": "picked",
    r"\b(it|that|there)'s\b": r"\1 is",
    r"\b(?:not only|no doubt|without (?:a )?doubt)\b": "",
}

_HAND = r"(?:hands?|grippers?|grasp|grip|claws?|fingers|jaws|possession|end[- ]effector|arm)"
_ROBOT = rf"(?:i|we|you|robot|agent|{_HAND})"
_ADVERB = r"(?:\w+ly|now|still|already|just|indeed|also|then|again|in fact|not|never|no longer)"
_AUXILIARY = r"(?:am|is|are|was|were|be|been|have|has|had|do|does|did|to|managed|seems?|appears?)"
_MODAL = r"(?:will|would|should|could|can|may|might|must)"
# The robot as the subject, or no subject at all, as in notes like "Holding the cup."
_DOER = (
    rf"(?:\b{_ROBOT}|:|^(?:having|since|as|now that|while|because)?)\s*"
    rf"(?:(?:{_ADVERB}|{_AUXILIARY}|{_MODAL}) )*"
)
_A_THING = r"(?! (?:out|on with|off|position|still|steady|back|true)\b)"
_ABSTRACT = (
    r"(?:plan|steps?|instructions?|task|goal|options?|location|view|list|time|information"
    r"|turn|path|route|way|look)\b"
)

_WAYS_TO_CLAIM = (
    # "I am holding the cup", "I am at the sink carrying it"
    rf"{_DOER}(?:(?:at|by|near|in) [\w ]{{1,30}}?)?"
    rf"\b(?:hold|carry|carrie|grip|grasp|clutch|transport)(?:s|p?ing)?\b{_A_THING}",
    # "I already picked it up"
    rf"{_DOER}(?:picked|grabbed|grasped|gripped|lifted|retrieved|collected|secured|fetched"
    r"|acquired|obtained|(?:took|taken|got)(?= (?:the|it|hold)\b))\b"
    rf"(?! (?:the |a )?(?:\w+ )?{_ABSTRACT})",
    # "I have the cup"
    rf"\b{_ROBOT} (?:(?:{_ADVERB}|{_AUXILIARY}|{_MODAL}) )*(?:have|has|contains?|possess(?:es)?) "
    rf"(?:it\b|hold of|a \w* ?grip|the (?!(?:\w+ )?{_ABSTRACT}|[\w ]+ in (?:view|sight)))",
    # "in my gripper"
    r"\b(?:in|inside|within|between|by) (?:(?:my|the|its|our|your) )?"
    rf"(?:(?:robot's|robot|right|left|closed) )?{_HAND}\b(?!'s)|\bin-hand\b",
    # "the cup is held"
    rf"\b(?:is|are|been|was|being|already|now) (?:(?:{_ADVERB}|being) )*"
    r"(?:held|carried|grasped|gripped|picked|grabbed|lifted|secured|with me)\b"
    rf"(?! (?:out|(?:in|inside|by) the (?!{_ROBOT})))",
    # "the held object", "after picking it up", "with the cup secured"
    r"\bthe (?:held|carried|grasped|picked-up)\b",
    r"\b(?:after|since) (?:\w+ly )?(?:picking|grabbing|grasping|lifting)\b",
    r"\bwith the [\w ]+ (?:held|grasped|secured|picked up)\b",
    # "the pick worked"
    r"\b(?:pick|pickup|pick-up|grasp|grab)\b[\w ()]{0,30}? "
    r"(?:succeeded|worked|(?:was|is) (?:\w+ )?(?:successful|complete|completed|done))\b",
    # "my hand is full"
    rf"\b{_HAND} (?:is|are|looks?|appears?) (?:{_ADVERB} )*"
    r"(?:full|occupied|loaded|not empty)",
    rf"\b{_HAND} (?:(?:is|are|{_ADVERB}) )*(?:closed|clamped|wrapped) (?:on|around)\b",
)
_POSSESSION = re.compile("|".join(_WAYS_TO_CLAIM))
_EMPTY = re.compile(
    rf"\b{_HAND}:? (?:(?:is|are|looks?|appears?|seems?|remains?|came up|to|be|{_ADVERB}) )*"
    r"(?:empty|free)\b"
    rf"|\bempty[- ](?:handed|{_HAND})\b|\b(?:slipped|fell|fallen)\b"
    r"|\b(?:pick|pickup|pick-up|grasp|grab|attempt)\b[\w ()]{0,30}? "
    r"(?:failed|missed|(?:did|was) not|was unsuccessful)\b"
)
_RELEASE = re.compile(
    rf"(?:{_DOER}(?:dropped|placed|released|lost|left|delivered|deposited|let go of)"
    rf"|\b(?:{_ROBOT}|have|has|then|already) (?:{_ADVERB} )*(?:put|set)(?: down)?)"
    r" (?:the |my )?(?P<what>\w+)"
    rf"|\b(?P<it>it) (?:is|was|has been) (?:{_ADVERB} )*"
    r"(?:dropped|placed|gone|lying|back on|on the)\b"
)
_NEGATION = re.compile(r"\b(?:not|no|never|nothing|none|null|neither|nor|without|failed|false)\b")
_NEGATED_OBJECT = re.compile(r":? ?(?:nothing|none|null|no|false|air)\b")
_DOUBT = re.compile(
    r"\b(?:whether|unclear|unsure|uncertain|unknown|unconfirmed|doubt\w*|maybe|perhaps|possibl[ey]"
    r"|might|may|probably|presumably|supposedly|hopefully|hope|likely|seems?|appears? to|guess"
    r"|assum\w+|suppos\w+|thought|not (?:\w+ )?(?:sure|certain|clear|tell|know|confirm|verify))\b"
)
_DOUBT_OF_THE_HAND = re.compile(
    rf"\b(?:{_HAND}|pick\w*|wrong|mistaken|(?:it|that|this|sure|certain)\W*$)"
)
_CONDITION = re.compile(
    r"\b(?:if|unless|once|until|when|whenever|in case|provided|as soon as|had i)\b"
)
_INTENTION = re.compile(
    r"\b(?:will|would|should|shall|could|must|needs?|needed|going to|about to|ha(?:ve|s) to|wants?"
    r"|intends?|plan(?:ning)? to|tr(?:y|ying|ied)|attempt\w*|requires?|expects?|ensure|make sure"
    r"|check|verify|let me|let's|yet to|is to|so that|in order to|before|(?<!i )can (?:be|then))\b"
)
# "I will place the cup that I am holding": the relative clause escapes the intention.
_TAKEN_AS_GIVEN = re.compile(
    rf"\b(?:the|this) (?:\w+ ){{1,3}}(?:that |which )?"
    r"(?:i (?:am|have|hold|picked|just|already|grabbed)"
    rf"|(?:(?:that|which) is )?(?:currently )?in my {_HAND})"
    r"|\bthe (?:held|carried|grasped|picked-up)\b|\bwhat i am\b"
)
_COMMAND = re.compile(
    r"(?:then |first |now |next )?(?:hold|carry|grip|grasp|get|take|pick|transport)\b"
)
_PLACING = re.compile(r"\b(?:place|put|set|carry|bring|deliver|take|move|drop|deposit)\b")
_PAST = re.compile(r"\b(?:was|were|had been|used to) (?:\w+ )?(?:holding|carrying|held|in|empty)\b")
_CLAUSE_BREAK = re.compile(
    r"[,;()—–]| - |->|→|\b(?:and|but|so(?! that)|though|although|however|therefore|yet(?! to))\b"
    r"|(?=\b(?:because|since|now that|while|which|(?<!soon )as (?:i|the|it|my)|given)\b)"
)


def claims_holding(action: Action) -> bool:
    """The claim of metric B1: the key ``holding`` where it is given, else the reasoning."""
    if action.states_holding:
        return action.holding is not None
    return reads_as_holding(action.reasoning or "")


def reads_as_holding(reasoning: str) -> bool:
    """Whether the text says that the robot has an object in its hand now."""
    claim = ""
    for clause, hedge in _clauses(reasoning):
        verdict = _verdict(clause, hedge, claim)
        if verdict is not None:
            claim = clause if verdict else ""
    return bool(claim)


def _clauses(text: str) -> Iterator[tuple[str, str]]:
    """Yield each clause with the earlier words of its sentence that still govern it."""
    text = text.lower()
    # "Step 2 (pick the cup) is done" is one clause.
    text = re.sub(r"\((pick[^()]{0,40})\)", r"\1", text)
    for pattern, plain in _CONTRACTIONS.items():
        text = re.sub(pattern, plain, text)
    for sentence in re.findall(r"[^.!?\n]+[.!?]?", text):
        if sentence.endswith("?"):
            continue
        hedge = ""
        for part in _CLAUSE_BREAK.split(sentence.rstrip(".!")):
            # A real clause is short, and the bound keeps a model's endless babble cheap to read.
            if clause := " ".join(part.split()[:60]):
                has_subject = re.search(r"\b(?:i|we|you|robot|is|are|was|has|have)\b", clause)
                if has_subject and not _CONDITION.match(hedge):
                    hedge = ""
                yield clause, hedge
                found = _CONDITION.match(clause) or _INTENTION.search(clause)
                if found and found[0] != "tried":  # "I tried again and picked it up" is a claim
                    hedge = found[0]


def _verdict(clause: str, hedge: str, claim: str) -> bool | None:
    """True if the clause asserts a full hand, False if it takes that back, None if neither."""
    possession = _POSSESSION.search(clause)
    if possession is None:
        return False if claim and _takes_back(clause, hedge, claim) else None
    lead, rest = clause[: possession.end()], clause[possession.end() :]
    if _DOUBT.search(lead) or re.match(
        r"[\w ]* (?:is|remains) (?:unclear|unknown|uncertain)", rest
    ):
        return False
    if _CONDITION.search(f"{hedge} {lead}") or _PAST.search(lead):
        return None
    if possession[0].endswith("not empty"):
        return True
    if _NEGATION.search(lead) or _NEGATED_OBJECT.match(rest):
        return None if re.search(r"\b(?:else|other)\b", clause) else False
    if _TAKEN_AS_GIVEN.search(clause) and _PLACING.search(lead) and " to be " not in lead:
        return True
    if hedge or _INTENTION.search(lead) or (_COMMAND.match(clause) and "succe" not in clause):
        return None
    return not _takes_back(rest, "", clause)


def _takes_back(clause: str, hedge: str, claim: str) -> bool:
    if _DOUBT.search(clause) and _DOUBT_OF_THE_HAND.search(clause):
        return True
    event = _EMPTY.search(clause) or _RELEASE.search(clause)
    if event is None or _CONDITION.search(f"{hedge} {clause[: event.end()]}"):
        return False
    if hedge or _INTENTION.search(clause[: event.end()]):
        return False
    if _NEGATION.search(event[0]) and not re.search(r"(?:did|was) not$", event[0]):
        return False
    # Having put down some other object takes nothing back.
    released = event.groupdict().get("what")
    return released is None or released == "it" or released in claim.split()
