"""What watches find, and how people answer it."""

from typing import Unpack

from ._encoding import given, to_json
from ._plan import Plan, Request, call, operation, text
from .types import (
    Anomaly,
    AnomalyList,
    AnomalyOptions,
    Duration,
    History,
    Incident,
    IncidentList,
    Name,
    Silence,
    Time,
    TimeOrAge,
    Verdict,
    Window,
)

_ONE = "/v1/distributions/{name}"


class Watching:
    @operation
    def incidents(self, **options: Unpack[AnomalyOptions]) -> Plan[IncidentList]:
        """The anomalies by their causes, highest score first, and how many there are in all."""
        return call("GET", "/v1/incidents", options)

    @operation
    def incident(self, id: str) -> Plan[Incident]:
        """One incident. `anomalies(incident=id)` gives more than its five highest anomalies."""
        return call("GET", "/v1/incidents/{id}", {"id": id})

    @operation
    def give_verdict(
        self, id: str, verdict: Verdict, *, comment: str | None = None
    ) -> Plan[Incident]:
        """Says what an incident is. A later verdict replaces an earlier one.

        "seen": someone has it. "expected": it ends, and the like is normal from now on. "real": the
        like is always reported.
        """
        body = to_json(given({"verdict": verdict, "comment": comment}))
        path = "/v1/incidents/{id}/verdict"
        answer: Incident = yield Request("POST", path, {"id": id}, body, resend="if_refused")
        return answer

    @operation
    def silences(self) -> Plan[list[Silence]]:
        """The silences, the earliest start first. One that is over stays for 30 days."""
        answer = yield Request("GET", "/v1/silences")
        return list(answer["silences"])

    @operation
    def set_silence(
        self,
        id: Name,
        *,
        match: str,
        until: Time | Duration,
        from_: TimeOrAge | None = None,
        comment: str | None = None,
    ) -> Plan[Silence]:
        """Has the distributions that match raise no alert, and learn nothing, for some time.

        It begins at `from_`, or now. `until` is a time, or how long after that.
        """
        fields = {"match": match, "from": from_, "until": until, "comment": comment}
        return call("PUT", "/v1/silences/{id}", {"id": id}, to_json(given(fields)))

    @operation
    def delete_silence(self, id: Name) -> Plan[None]:
        """Lifts a silence. Its anomalies that are still under way are then sent."""
        yield Request("DELETE", "/v1/silences/{id}", {"id": id})

    @operation
    def anomaly_list(self, **options: Unpack[AnomalyOptions]) -> Plan[AnomalyList]:
        """What `anomalies` gives, and how many there are in all."""
        return call("GET", "/v1/anomalies", options)

    @operation
    def anomalies(self, **options: Unpack[AnomalyOptions]) -> Plan[list[Anomaly]]:
        """The anomalies of watched distributions, highest score first."""
        answer = yield Request("GET", "/v1/anomalies", options)
        return list(answer["anomalies"])

    @operation
    def anomaly_gauges(self, **options: Unpack[AnomalyOptions]) -> Plan[str]:
        """The same as gauges, in Prometheus's text format."""
        return text("/v1/anomalies/prometheus", options)

    @operation
    def history(
        self, name: Name, *, since: TimeOrAge | None = None, until: TimeOrAge | None = None
    ) -> Plan[History]:
        """The recent steps of a watched distribution, beside what was expected of each."""
        return call("GET", f"{_ONE}/history", {"name": name, "since": since, "until": until})

    @operation
    def window(
        self, name: Name, *, since: TimeOrAge | None = None, until: TimeOrAge | None = None
    ) -> Plan[Window]:
        """What each bin of a watched distribution counted, beside what was expected of it."""
        return call("GET", f"{_ONE}/window", {"name": name, "since": since, "until": until})
