// Package clients tests the built binary with real MCP clients and simulated Editors.
// The tests have the build tag "clients"; .ci/clients installs what they need and runs them.
package clients
