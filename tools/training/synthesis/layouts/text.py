"""Random strings. The layout network sees only their length and character classes, so the words are meaningless."""

from collections.abc import Callable
from random import choice, choices, randint, random

WORD_LENGTHS = 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 6, 7, 7, 8, 9, 10, 12
HAN = "字"


def chance(probability: float) -> bool:
    return random() < probability


class TextSource:
    def __init__(self, is_chinese: bool) -> None:
        self.is_chinese = is_chinese
        self.is_caseless = chance(0.05)

    def create_phrase(self, min_word_count: int, max_word_count: int) -> str:
        word_count = randint(min_word_count, max_word_count)
        if self.is_chinese and chance(0.85):
            return HAN * randint(2 * word_count, 2 * word_count + 2)
        lengths = choices(WORD_LENGTHS, k=word_count)
        text = " ".join("n" * max(length, 7 - 2 * word_count + randint(-2, 2)) for length in lengths)
        return text.replace("n", "א") if self.is_caseless else text.capitalize()

    def create_label(self) -> str:
        return self.create_phrase(1, choice([1, 1, 2, 2, 3]))

    def create_sentences(self, max_count: int) -> str:
        sentences = []
        for _ in range(randint(1, max_count)):
            words = self.create_phrase(4, 22).split(" ")
            if words[0][0] == HAN:
                sentences.append(words[0] + choice("。，"))
                continue
            for _ in range(len(words) // 5):
                index = randint(0, len(words) - 1)
                words[index] = choice([words[index] + ",", words[index].title(), create_identifier(), create_number()])
            sentences.append(" ".join(words) + choice([".", ".", ".", "", ":"]))
        return " ".join(sentences)

    def choose_value_generator(self) -> Callable[[], str]:
        """Return a generator for the values of one column."""
        constant, digit_count, unit = self.create_label(), randint(1, 5), choice([" ms", " kB", "%", " USD", " days"])
        generators: list[Callable[[], str]] = [
            self.create_label,
            self.create_label,
            lambda: self.create_label().lower(),
            lambda: self.create_phrase(2, 5),
            lambda: constant if chance(0.7) else self.create_label(),
            create_identifier,
            create_identifier,
            create_number,
            create_amount,
            lambda: "1" * digit_count,
            lambda: "1" * randint(1, digit_count),
            lambda: create_number() + unit,
            create_time,
            lambda: "2020-01-01" + " 10:00" * (digit_count > 3),
            lambda: choice([create_number, create_identifier, self.create_label, lambda: "-"])(),
            lambda: ["X", "-", "Yes", "true", "(1)"][digit_count - 1],
        ]
        return choice(generators)

    def create_value(self) -> str:
        return self.choose_value_generator()()


def create_identifier() -> str:
    return choice("_./@-").join("n" * randint(2, 8) for _ in range(randint(1, 3))) + choice(["", "", "", "()", "1"])


def create_number() -> str:
    return "1" * randint(1, 3) + choice(["", "", "", ",000", ".5"])


def create_amount() -> str:
    return choice(["", "", "$"]) + "1" * randint(1, 4) + ".00"


def create_time() -> str:
    return choice(["10:00", "10:00", "2 days ago", "Monday", "Jan 10", "5m"])


def create_shortcut() -> str:
    return choice(["Ctrl+N", "Ctrl+Shift+N", "Alt+Enter", "F5", "⌘N", "N"])
