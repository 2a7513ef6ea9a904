kind: teams
