"""The clients, and the two routes from them to an engine: the wire and the fast path."""

from redlet.client.sync import Client as Client
from redlet.client.sync import Pipeline as Pipeline
from redlet.client.sync import Script as Script
