"""Several strategies' weights for today, side by side."""

import numpy as np

from api_schemas import results
from api_schemas.requests import InstrumentsRequest, InstrumentsSettings
from tangency.catalogue import TWELVE
from tangency.data.history import History
from tangency.errors import InputError
from tangency.limits import Limits
from tangency.notices import by_gravity
from tangency.plans import details, explanations
from tangency.plans.resolution import Resolver
from tangency.plans.today import TodayPlan


class InstrumentsPlan(TodayPlan):
    kind, settings_model = "instruments", InstrumentsSettings

    @staticmethod
    def checked(request: InstrumentsRequest, history: History, limits: Limits) -> "InstrumentsPlan":
        resolver = Resolver(request, history, limits, rolling=False)
        strategies = resolver.strategies(request.strategies or TWELVE, "strategies")
        resolver.check_constraints(strategies)
        return InstrumentsPlan(resolver.settings(InstrumentsSettings, strategies=strategies), history)

    def result(self) -> results.InstrumentsResult:
        tracks, refused = {}, list[results.Skipped]()
        for policy in self.policies:
            try:
                tracks[policy] = self.choose(policy).track if policy.solves else self.source_track(policy)
            except InputError as error:
                if error.faults[0].code != "no_positive_return" or len(refused) == len(self.policies) - 1:
                    raise
                refused.append(results.Skipped(name=policy.name, reason=str(error)))
        tracks, skipped = self.outcomes(tracks, [one.name for one in tracks])
        skipped += refused
        windows = {one.rolling.window for one in tracks}
        availability = np.max([self.windows.availability_today(window) for window in windows], axis=0)
        return results.InstrumentsResult(
            **by_gravity([*self.notices(tracks, skipped), *self.exposure_notices(tracks)]),
            history=self.history.summary,
            as_of=self.history.date(-1),
            instruments=[
                results.NamedPortfolio(name=one.name, **details.portfolio(track.weights[0], self.assets))
                for one, track in tracks.items()
            ],
            skipped=skipped,
            excluded=explanations.exclusions(availability, self.history),
            settings=self.settings,
        )
