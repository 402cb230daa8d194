"""A plain server's verbs as functions, configured from the environment at each call."""

from . import _native
from ._json import to_json
from ._office import PostOffice

_shared = PostOffice()
_shared._office = _native.Office(to_json({"followSettings": True}))

post_office_call = _shared.call
agents_list = _shared.agents_list
threads_open = _shared.threads_open
messages_send = _shared.messages_send
messages_read = _shared.messages_read
messages_ack = _shared.messages_ack
handoff_request = _shared.handoff_request
handoff_respond = _shared.handoff_respond
