"""The variables with which a daemon that another program starts finds the same folders as we do."""

from turnd.locations import HOME_VARIABLE, Locations


def location_variables(locations: Locations) -> dict[str, str]:
    if locations.data == locations.config:
        return {HOME_VARIABLE: str(locations.data)}
    return {"XDG_DATA_HOME": str(locations.data.parent), "XDG_CONFIG_HOME": str(locations.config.parent)}
