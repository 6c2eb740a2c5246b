# Checks of the conformance suite that call diagnostic tools which only its own server has.
server:
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
