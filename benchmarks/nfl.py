"""A table of NFL games with only what was known before kick-off, and who beat the spread.

The games are Spreadspoke's "NFL scores and betting data".
"""

from pathlib import Path

import numpy as np
import pandas as pd

FORM = ("scored", "conceded", "won", "covered")


def build_pregame_table(directory: Path) -> pd.DataFrame:
    games = pd.read_csv(directory / "spreadspoke_scores.csv.gz", parse_dates=["schedule_date"])
    ids = pd.read_csv(directory / "nfl_teams.csv").set_index("team_name")["team_id"]
    games["home"], games["away"] = games["team_home"].map(ids), games["team_away"].map(ids)
    favourite = games["team_favorite_id"]
    known = favourite.eq(games["home"]) | favourite.eq(games["away"]) | favourite.eq("PICK")
    games = games[known].dropna(subset=["score_home", "spread_favorite", "home", "away"])
    games = games.sort_values("schedule_date", kind="stable")
    at_home = games["team_favorite_id"] == games["home"]
    spread = games["spread_favorite"] * np.where(at_home, 1, -1)
    margin = games["score_home"] - games["score_away"] + spread

    sides = {}
    for side, other, sign in (("home", "away", 1), ("away", "home", -1)):
        scored, conceded = games[f"score_{side}"], games[f"score_{other}"]
        facts = (scored, conceded, scored > conceded, sign * margin > 0)
        columns = {name: fact.astype(float) for name, fact in zip(FORM, facts, strict=True)}
        sides[side] = pd.DataFrame({"team": games[side], "date": games["schedule_date"], **columns})
    history = pd.concat(sides).sort_values("date", kind="stable")
    teams = history.groupby("team")
    form = {"rest": teams["date"].diff().dt.days.clip(upper=21)}
    for name in FORM:
        for last in (3, 8, 16):
            # The shift leaves out the game itself.
            form[f"{name}_{last}"] = teams[name].transform(
                lambda s, n=last: s.shift().rolling(n).mean()
            )
    form_table = pd.DataFrame(form)

    table = pd.concat([form_table.loc[side].add_prefix(f"{side}_") for side in sides], axis=1)
    table["spread"], table["season"] = spread, games["schedule_season"]
    table["total"] = pd.to_numeric(games["over_under_line"], errors="coerce")
    table["week"] = pd.to_numeric(games["schedule_week"], errors="coerce").fillna(19)
    table["playoff"] = games["schedule_playoff"].astype(float)
    table["neutral"] = games["stadium_neutral"].astype(float)
    table["indoor"] = games["weather_detail"].eq("indoor").astype(float)
    table["temperature"] = games["weather_temperature"].fillna(
        games["weather_temperature"].median()
    )
    table["covers"] = pd.Series(np.where(margin > 0, "home", "away"), games.index).where(
        margin != 0
    )
    return table.dropna().sort_index()
