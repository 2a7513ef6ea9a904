"""Operations on a whole tenant: its use of quotas, its export and its deletion."""
