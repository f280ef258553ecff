"""Asks for the options that a command takes in a form. Where there are no forms, the answer says what to type."""

from collections.abc import Mapping

from bot.commands.framework.call import Call, CommandForm, FormField, Reply
from bot.commands.framework.declaration import Command


async def ask_for_the_rest(command: Command, call: Call, given: Mapping[str, object]) -> Reply:
    texts, values = call.texts, {name: str(value) for name, value in given.items()}
    if command.prefill:
        values |= await command.prefill(call, values)
    fields = tuple(
        FormField(
            option.name,
            command.form_label(option, texts),
            values.pop(option.name, "")[: option.in_form.longest],
            option.in_form.longest,
            is_required=option.is_required and not option.in_form.may_be_empty,
        )
        for option in command.options
        if option.in_form
    )
    line = " ".join([f"/{command.name}", *(f"{name}:{value}" for name, value in values.items() if value)])
    form = CommandForm(command.title(texts), line, fields)
    example = " ".join([line, *(f"{field.name}:…" for field in fields)])
    present = [texts("commands.forms.value", label=field.label, value=field.value) for field in fields if field.value]
    return Reply("\n".join([texts("commands.forms.type", line=example), *present]), form=form)
