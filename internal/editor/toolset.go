package editor

import (
	"context"
	"encoding/json"
	"time"
)

// Limits on what passes through us.
const (
	MaxArgumentBytes = 8 << 20
	MaxArgumentDepth = 64
	MaxResultBytes   = 128 << 20
)

// A Toolset knows one Unity package's tools. Two wires of one package share it.
// It is safe for concurrent use.
type Toolset interface {
	Info() ToolsetInfo

	// Catalog asks an Editor what it offers.
	Catalog(ctx context.Context, ed Caller) (*Catalog, error)

	// Plan checks a call and decides how to run it. It sends nothing, and refuses with an *[Error].
	Plan(call Call) (Plan, error)
}

// ToolsetInfo is what is known about a Toolset without an Editor.
type ToolsetInfo struct {
	// Name is unique, and fit for a file name.
	Name string
	// Selector is an argument that the package reserves for choosing an Editor, or "".
	Selector string
	// Lenient means that Plan converts arguments itself, so it gets them as they were sent.
	// Otherwise strings are first converted where the tool's schema asks for another type.
	Lenient bool

	Prompts []Prompt
	Aliases []Alias
}

// A Prompt is an MCP prompt without arguments.
type Prompt struct {
	Name, Description, Text string
}

// An Alias is a name that the package's own server had for one of our tools. It works, unlisted.
type Alias struct {
	Name string
	Tool string
	// Argument, if set, is its name for the tool's one argument.
	Argument string
}

// A Catalog is what one Editor offers through one package. It is stored as JSON, and never
// changed once returned.
type Catalog struct {
	Tools     []Tool     `json:"tools"`
	Resources []Resource `json:"resources,omitempty"`
}

// A Tool is one entry of a Catalog.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
	Meta        json.RawMessage `json:"_meta,omitempty"` // forwarded untouched

	ReadOnly    bool `json:"readOnly,omitempty"` // every use of it is safe to repeat
	Destructive bool `json:"destructive,omitempty"`

	Group string `json:"group,omitempty"`
	// OptIn leaves the tool out of tools/list until a session turns its group on. It can always be called.
	OptIn bool `json:"optIn,omitempty"`

	// CodeParam is the argument that takes the text of a file; CodeBase64 says that it takes it encoded.
	CodeParam  string `json:"codeParam,omitempty"`
	CodeBase64 bool   `json:"codeBase64,omitempty"`

	// Detail is the Toolset's own, and comes back to it in each Call.
	Detail json.RawMessage `json:"detail,omitempty"`
}

// A Resource is an MCP resource. A URI with {braces} is a template.
type Resource struct {
	URI         string `json:"uri"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// A Kind says what a Call asks for.
type Kind string

// The kinds of call that reach a Toolset.
const (
	KindTool     Kind = "tool"     // Name is a tool
	KindResource Kind = "resource" // Name is a URI with the scheme of one of the catalog's resources
	KindCommand  Kind = "command"  // Name is one of the package's commands, to be sent as it is
)

// A Call is one request of a user, after routing.
type Call struct {
	Kind Kind
	Name string
	// Args is a valid JSON object within the limits, without our own arguments.
	Args json.RawMessage

	Tool     Tool // for KindTool
	Catalog  *Catalog
	Instance Instance

	Session string
	// Groups holds the tool groups that the session has turned on or off. It must not be changed.
	Groups map[string]bool
}

// A Plan is a call that is ready to run.
type Plan struct {
	// Write means that Run may send a command that is a write.
	Write bool
	// Unordered lets the call pass its session's earlier calls. It is for a call whose commands
	// are all Urgent or OffThread.
	Unordered bool
	// Run is called once. It fails with an *[Error].
	Run func(ctx context.Context, ed Caller) (Result, error)
}

// A Caller is the core, as a running Plan sees it. It is not for concurrent use.
type Caller interface {
	// Send waits for the call's turn and through any reload, then sends cmd: again if it was not
	// sent or was a read whose reply got lost, and otherwise once. It fails with an *[Error].
	// A write whose reply was lost gives CodeOutcomeUnknown.
	//
	// Once a write has left, the core never lets the call end as NotExecuted, and its caller
	// can no longer withdraw it.
	Send(ctx context.Context, cmd Command) (json.RawMessage, error)

	// Sleep pauses between two polls, and lets the session's later calls go ahead from then on.
	// It fails with an *[Error] if the call should stop, which Run then returns.
	Sleep(ctx context.Context, d time.Duration) error

	// Progress tells whoever waits what the call is doing.
	Progress(text string)

	// Reloads counts the times that the Editor has come back from a domain reload.
	Reloads() int
}

// A Result is what a call gives when it succeeds.
type Result struct {
	// Body is the tool's JSON, whole.
	Body json.RawMessage `json:"-"`
	// Paged means that Body's members "truncated" and "next" belong on the envelope, where there is one.
	Paged bool `json:"paged,omitempty"`
	// Pictures lists the members of Body that hold a PNG in base64, each as its path of keys.
	Pictures [][]string `json:"pictures,omitempty"`
	// Groups, unless nil, replaces the session's Call.Groups.
	Groups map[string]bool `json:"groups,omitzero"`
}

// An OpenToolset is a Toolset whose Editors take tools that no catalog lists.
type OpenToolset interface {
	Unlisted(name string) (Tool, bool)
}

// A Pinger is a Toolset with a cheap read that needs the Editor's main thread.
// One whose wires report TimedOut must be a Pinger.
type Pinger interface {
	Ping() Command
}

// A HealthChecker is a Toolset whose Editors tell how they are without being disturbed.
// For any other, health is what the core has seen.
type HealthChecker interface {
	Health(ctx context.Context, ed Caller) (Health, error)
}

// Health is an Editor's own account of itself.
type Health struct {
	Body json.RawMessage // an object
	// Stall says in a clause what holds up the main thread, such as a dialog with its title, or is "".
	Stall string
}
