"""Errors whose message is written for the user."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and, where there is one, the mend."""


class ModelUnavailableError(InputError):
    """A model whose weights cannot be had on this machine."""


class CaseError(Exception):
    """One case cannot be computed; the others in its job go on."""
