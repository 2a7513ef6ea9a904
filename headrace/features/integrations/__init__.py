"""The actions of the Integration step: built in, or imported from OpenAPI."""
