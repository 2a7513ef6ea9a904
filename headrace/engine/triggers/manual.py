from headrace.engine.declare import trigger
from headrace.engine.fields import Config


@trigger("manual", icon="play")
class Manual(Config):
    """Starts from the Run button or the API."""
