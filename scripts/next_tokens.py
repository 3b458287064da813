"""Records what transformers predicts for a real model, for the engine's test to compare with.

It also records how far rounding alone moves those predictions, which is the test's yardstick.

Usage: python scripts/next_tokens.py OWNER/NAME@COMMIT (needs torch and transformers)
"""

import json
import re
import sys
from datetime import date
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

FOLDER = Path(__file__).parent.parent / "engine/tests/families"
# The day that the engine gives to chat templates.
TODAY = date(2026, 1, 1)
POSITIONS = 32
LIKELIEST = 8
TOOL = {
    "name": "tide_table",
    "description": "Gives a harbour's tides.",
    "parameters": {
        "type": "object",
        "properties": {"harbour": {"type": "string"}},
        "required": ["harbour"],
        "additionalProperties": False,
    },
}
SUMS = " ".join(f"The square of {n} is {n * n}." for n in range(1, 50))
CHATS: list[list[tuple[str, str]]] = [
    [("user", "Explain in two sentences why the sea is salty, and why most lakes are not.")],
    [
        ("system", "You write plain Python."),
        ("user", "Write a function that counts the vowels in a text."),
        ("assistant", "def vowels(text):\n    return sum(c in 'aeiou' for c in text.lower())"),
        ("user", "Now make it count the consonants instead, and say what you changed."),
    ],
    [("user", f"{SUMS} Which of these squares end in 6?")],
]


def predict(model: Any, tokens: list[int]) -> Any:
    with torch.no_grad():
        return model(torch.tensor([tokens]), logits_to_keep=POSITIONS).logits[0].softmax(-1)


def record(model: Any, tokenizer: Any, chat: list[tuple[str, str]], tools: list[Any]) -> Any:
    tokens = tokenizer.apply_chat_template(
        [{"role": role, "content": text} for role, text in chat],
        tools=[{"type": "function", "function": tool} for tool in tools] or None,
        add_generation_prompt=True,
        enable_thinking=False,
    )["input_ids"]
    likeliest = predict(model, tokens).topk(LIKELIEST)
    pairs = zip(likeliest.indices.tolist(), likeliest.values.tolist(), strict=True)
    next_tokens = [[(t, round(p, 5)) for t, p in zip(*pair, strict=True)] for pair in pairs]
    return {"messages": chat, "tools": tools, "tokens": tokens, "next": next_tokens}


def to_eight_bits(numbers: Any, scale_type: Any = torch.float32) -> Any:
    blocks = numbers.reshape(-1, 32)
    scales = blocks.abs().amax(1, keepdim=True) / 127
    steps = (blocks / scales.clamp(min=torch.finfo().tiny)).round()
    return (steps * scales.to(scale_type)).reshape(numbers.shape)


def round_as_the_engine_does(model: Any) -> None:
    """Weights and their inputs go to Q8_0, and keys and values to half precision."""
    for name, layer in model.named_modules():
        if isinstance(layer, torch.nn.Linear):
            layer.weight.data = to_eight_bits(layer.weight.data, torch.float16)
            layer.register_forward_pre_hook(lambda _, inputs: to_eight_bits(inputs[0]))
        if name.endswith(("k_proj", "v_proj")):
            layer.register_forward_hook(lambda _, _inputs, output: output.half().float())


def gaps(model: Any, case: Any) -> list[float]:
    """At each position, how far the model now is from what `case` recorded."""
    positions = zip(predict(model, case["tokens"]).tolist(), case["next"], strict=True)
    return [round(max(abs(now[t] - p) for t, p in then), 5) for now, then in positions]


def main() -> None:
    name, commit = sys.argv[1].split("@")
    tokenizer = AutoTokenizer.from_pretrained(name, revision=commit)
    tokenizer.chat_template = re.sub(
        r'strftime_now\("(.*?)"\)',
        lambda call: json.dumps(TODAY.strftime(call[1])),
        tokenizer.chat_template,
    )
    model = AutoModelForCausalLM.from_pretrained(name, revision=commit, dtype=torch.float32)
    cases = [record(model, tokenizer, chat, []) for chat in CHATS]
    if "tools" in tokenizer.chat_template:
        question = [("user", "When is high tide at the north harbour?")]
        cases.append(record(model, tokenizer, question, [TOOL]))
    round_as_the_engine_does(model)
    for case in cases:
        case["gaps_from_rounding"] = gaps(model, case)
    text = json.dumps({"model": sys.argv[1], "cases": cases}, separators=(",", ":"))
    (FOLDER / f"{name.split('/')[1]}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
