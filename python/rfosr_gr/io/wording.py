# SPDX-License-Identifier: GPL-3.0-or-later
"""Events as sentences for people, and text that is safe on their terminals."""

import sys

from rfosr_gr.core.keys import Event

_NAMED_IDS = 8


def printable(text: str) -> str:
    """Outside text with nothing left that a terminal would obey."""
    return "".join(character if character.isprintable() else "?" for character in text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def describe(event: Event) -> str | None:
    """None for an event that is only counted."""
    kind = event.get("kind", "").replace("_", " ")
    ids = event.get("ids", [])
    names = " ".join(ids[:_NAMED_IDS]) or "no identity claimed"
    if len(ids) > _NAMED_IDS:
        names += f" and {len(ids) - _NAMED_IDS} more"
    match event["event"]:
        case "alarm":
            text = f"ALARM {kind}: {names}, since {event['onset']:.1f} s"
        case "alarm_update":
            text = f"the {kind} alarm also covers {names}"
        case "all_clear":
            text = f"all clear of {kind}: {names}"
        case "receiver_change":
            text = f"the receiver has changed ({event['reason']}); every track enrols again"
        case "radio":
            text = f"the radio is {event['state']}"
            text += f": {event['text']}" if "text" in event else ""
        case "notice":
            text = event["text"]
        case _:
            return None
    return printable(text)
