"""Reads a suite with its cases and prompts. Every fault is found here, before anything is spent."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from promptreg.checks.check import Check
from promptreg.checks.registry import CHECKS, IMPLIED
from promptreg.errors import PromptregError
from promptreg.importers.reading import number_repeats
from promptreg.importers.source import Source
from promptreg.model.digests import canonical_json
from promptreg.model.policy import Policy
from promptreg.model.suite import Case, CheckSpec, Suite, is_moving_alias
from promptreg.model.validation import explain
from promptreg.providers.registry import provider_class
from promptreg.providers.user_code import file_of
from promptreg.runner.agent_code import code_digest
from promptreg.runner.case_files import Blame, Location, blame_in, case_from, cases_in
from promptreg.runner.sides import Side
from promptreg.runner.suite_yaml import SuiteYaml
from promptreg.runner.templates import rendered

Checks = dict[str, Check]  # by name


class SuiteFile:
    def __init__(self, path: str | Path, open_file: Callable[[Path], Source] = Source) -> None:
        """`open_file` can read the suite and its files from elsewhere, such as from git."""
        self.path, self.open_file = Path(path), open_file
        self.folder = self.path.parent
        self._document = SuiteYaml(open_file(self.path))
        self.spec = self._document.as_model(Suite)
        self._blames: dict[str, Blame] = {}
        self._own_checks: dict[str, list[CheckSpec]] = {}
        self._built: dict[str, Check] = {}

    @property
    def policy(self) -> Policy:
        return self.spec.policy or Policy()

    def error_at(self, location: Location, cause: str) -> PromptregError:
        return self._document.error_at(location, cause)

    @cached_property
    def cases(self) -> list[Case]:
        """Each is whole: its input is filled in, and it holds the suite's checks and fixtures too."""
        cases = []
        for case, blame in self._written_cases():
            if case.case_id in self._blames:
                first = str(self._blames[case.case_id]((), "")).rstrip(": ")
                raise blame(
                    (), f'the id "{case.case_id}" is already taken, at {first}. Give each case its own.'
                )
            self._blames[case.case_id], self._own_checks[case.case_id] = blame, case.checks or []
            cases.append(self._completed(case, blame))
        return cases

    def _written_cases(self) -> Iterator[tuple[Case, Blame]]:
        given = self.spec.cases
        for index, entry in enumerate(given if isinstance(given, list) else [given] if given else []):
            blame = blame_in(self._document, ("cases", index) if isinstance(given, list) else ("cases",))
            if not isinstance(entry, str):
                yield case_from(entry, blame), blame
                continue
            found = list(cases_in(self.open_file(self.folder / entry)))
            if not found:
                raise blame((), f"{entry} holds no cases.")
            yield from found

    def _completed(self, case: Case, blame: Blame) -> Case:
        shared = self.spec.checks
        # A case that was exported for replay already lists the suite's checks.
        update: dict[str, Any] = {
            "checks": shared + [spec for spec in case.checks or () if spec not in shared]
        }
        if self.spec.fixtures:
            update["fixtures"] = self.spec.fixtures | (case.fixtures or {})
        try:
            if case.variables and isinstance(case.input, str):
                update["input"] = rendered(case.input, case)
            elif case.variables and case.input:
                update["input"] = [
                    t | {"content": rendered(t.get("content", ""), case)} for t in case.conversation
                ]
        except ValueError as error:
            raise blame(("input",), str(error)) from None
        return case.model_copy(update=update)

    @cached_property
    def shared_checks(self) -> Checks:
        return _named(self._checks_from(self.spec.checks, blame_in(self._document, ())))

    @cached_property
    def checks(self) -> dict[str, Checks]:
        """By case id. Reading this loads the suite's Python checks."""
        shared = self.shared_checks
        return {
            case.case_id: self._checks_of(case) if case.expect or self._own_checks[case.case_id] else shared
            for case in self.cases
        }

    def _checks_of(self, case: Case) -> Checks:
        blame = self._blames[case.case_id]
        self._checks_from(self._own_checks[case.case_id], blame)  # first, so that an error has its own place
        specs = case.checks or []
        if case.expect:
            implied = {"type": IMPLIED[case.expect]}
            if not any(spec["type"] == implied["type"] and not spec.get("tool") for spec in specs):
                specs = [*specs, implied]
        return _named(self._checks_from(specs, blame))

    def _checks_from(self, specs: Sequence[CheckSpec], blame: Blame) -> list[Check]:
        keys = [canonical_json(spec) for spec in specs]
        for index, (key, spec) in enumerate(zip(keys, specs, strict=True)):
            if key not in self._built:
                self._built[key] = self._build(spec, ("checks", index), blame)
        return [self._built[key] for key in keys]

    def _build(self, spec: CheckSpec, at: Location, blame: Blame) -> Check:
        if (kind := CHECKS.get(str(spec.get("type")))) is None:
            cause = f'there is no check type "{spec["type"]}"' if "type" in spec else "is required"
            raise blame((*at, "type"), f"{cause}. The types are: {', '.join(CHECKS)}.")
        try:
            check = kind.model_validate(spec)
            check.prepare(self.folder)
        except ValidationError as error:
            location, cause = explain(error, kind)
            raise blame((*at, *location), cause) from None
        except PromptregError as error:
            raise blame(at, str(error)) from None
        made_hard = (
            name for rules in (self.policy, *self.policy.stages.values()) for name in rules.hard_checks
        )
        if check.calls_a_model and (check.name or check.type) in made_hard:
            raise blame(at, "rests on a model's opinion, so the policy cannot list it in hard_checks.")
        return check

    def side(self, name: str) -> Side:
        if name not in self.spec.variants:
            known = ", ".join(self.spec.variants) or "none"
            raise self.error_at(("variants",), f'there is no variant "{name}". The variants are: {known}.')
        setup = self.spec.setup_of(name)

        def error_in(field: str, cause: str) -> PromptregError:
            inherited = field in self.spec.model_fields_set - self.spec.variants[name].model_fields_set
            return self.error_at((field,) if inherited else ("variants", name, field), cause)

        if (provider := setup.provider) is None:
            raise error_in("provider", "is required, on the suite or on each variant.")
        try:
            kind = provider_class(provider)
            code = provider.function and code_digest(file_of(provider.function, self.folder), self._text)
        except PromptregError as error:
            raise error_in("provider", str(error)) from None
        if kind.needs_model and not setup.model:
            raise error_in("model", "is required, on the suite or on each variant.")
        if setup.model and is_moving_alias(setup.model) and not self.spec.allow_moving_model:
            cause = f'"{setup.model}" can change between two runs. Name a dated model, or set allow_moving_model: true.'
            raise error_in("model", cause)
        if setup.system_file:
            try:
                setup = setup.model_copy(update={"system": self._text(self.folder / setup.system_file)})
            except PromptregError as error:
                raise error_in("system_file", str(error)) from None
        return Side(name, setup, provider, self.folder, code)

    def _text(self, path: Path) -> str:
        with self.open_file(path).text() as file:
            return file.read()

    def try_requests(self, side: Side, cases: Sequence[Case]) -> None:
        for case in cases:
            try:
                side.request(case, 1)
            except ValueError as error:
                raise self._blames[case.case_id]((), f'the variant "{side.name}" {error}') from None

    def repeats_of(self, case: Case) -> int:
        return case.repeats or self.spec.repeats


def _named(checks: list[Check]) -> Checks:
    names = number_repeats([{"name": check.name or check.type} for check in checks])
    return {entry["name"]: check for entry, check in zip(names, checks, strict=True)}
