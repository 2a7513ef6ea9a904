flow: lookup
