"""A form's page, whoever opens it: by a link, as a member, or at a flow's standing address."""

from typing import Any

from litestar.datastructures import UploadFile

from headrace.base.errors import Invalid, Refusal, TooLarge
from headrace.engine.declarations.inputs import (
    BadInputs,
    FormValues,
    UploadedFile,
    group_form_values,
)
from headrace.features.forms import answers
from headrace.features.forms.answers import Closed, StoredForm
from headrace.web.html.rendering import Page, from_htmx, keep_form, redirect, render
from headrace.web.http.request import Request


async def form_values(request: Request) -> FormValues:
    pairs = []
    for name, value in (await request.form()).multi_items():
        is_file = isinstance(value, UploadFile) and value.filename
        given = UploadedFile(value.filename, await value.read()) if is_file else value
        pairs.append((name.removeprefix("field."), given))
    return group_form_values(pairs)


def form_page(
    request: Request, posted: FormValues | None = None, refusal: Refusal | None = None, **more: Any
) -> Page:
    """`more` has the `form_content`, its `sender`, and the `form` unless it is a trigger's."""
    keep_form(request, refusal)
    errors = refusal.fields if isinstance(refusal, BadInputs) else {}
    status = refusal.status if refusal else 200
    return render(
        request, "forms/open.html", status, posted=posted, refusal=refusal, errors=errors, **more
    )


async def show_or_answer(request: Request, form: StoredForm, who: str, back: str = "") -> Page:
    """Only a POST changes anything. `back` is where a member goes next."""
    sender = form.tenant_name
    context: Any = {"form_content": form.content, "sender": sender, "who": who, "back": back}
    posted = await form_values(request) if request.method == "POST" else None
    try:
        form.require_open()
        if posted is None:
            return form_page(request, form=form, **context)
        answer = await answers.submit(request.engine, form, who, form.content.typed_answer(posted))
    except Closed as closed:
        if posted is not None and from_htmx(request):
            return redirect(request, request.url.path, "This form had closed already.", failed=True)
        return render(request, "forms/closed.html", 410, closed=closed, **context)
    except (Invalid, TooLarge) as refusal:
        return form_page(request, posted, refusal, form=form, **context)
    if back:
        labels = {each.name: f", “{each.label}”," for each in form.content.buttons}
        message = f"Your answer{labels.get(answer['button'], '')} has been recorded."
        return redirect(request, back, message)
    return render(request, "forms/thanks.html", answer=answer, thanks="", **context)
