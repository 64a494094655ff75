"""The one way from confined code to a model. It holds the provider's credential and counts the spend."""

from limina.action.model_proxy.ledger import Meter
from limina.action.model_proxy.server import ModelProxy, open_model_proxy

__all__ = ["Meter", "ModelProxy", "open_model_proxy"]
