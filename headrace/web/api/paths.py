"""Path prefixes that the API's modules share."""

SOLUTION = "/solutions/{solution:str}"


FLOW = SOLUTION + "/flows/{flow:str}"


RUN = "/runs/{run_id:str}"
AGENT = SOLUTION + "/agents/{slug:str}"
