package isuzutcp

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"unitymux/internal/editor"
	"unitymux/internal/rawjson"
)

// resourceMark starts the name of a Command that fetches a resource. The Editor keeps resources
// and commands in separate name spaces.
const resourceMark = "resource:"

// Limits of the Editor's JSON parser, Json.NET 13. It takes any text that it cannot parse for the
// first part of a request, and waits for the rest for ever.
const (
	maxParamsDepth  = 63 // 64 with the request around them
	maxIntegerChars = 380
)

// requestIDs makes ids that no earlier daemon has used, since a reply to one of those may yet arrive.
// They start with a letter, so that the Editor cannot take one for a date.
type requestIDs struct {
	prefix string
	last   atomic.Uint64
}

func newIDPrefix() string { return "u" + rand.Text()[:8] + "-" }

func (r *requestIDs) next() string { return r.prefix + strconv.FormatUint(r.last.Add(1), 10) }

// encodeProbe returns a request without a command. The Editor's reader answers it with an error,
// without the main thread.
func encodeProbe(id string) []byte { return []byte(`{"id":"` + id + `"}` + "\n") }

// encodeRequest returns a command as one line. It is all ASCII, because the Editor decodes each
// read by itself and would ruin a character that two reads share.
func encodeRequest(id string, cmd editor.Command) ([]byte, error) {
	params := cmd.Params
	if params == nil {
		params = json.RawMessage("{}")
	}
	if err := checkParams(params); err != nil {
		return nil, err
	}
	name, isResource := strings.CutPrefix(cmd.Name, resourceMark)
	kind := ""
	if isResource {
		kind = "resource"
	}
	if bytes.ContainsAny(params, "\r\n") {
		params = rawjson.Compact(params)
	}
	text := append(make([]byte, 0, len(name)+len(params)+96), `{"command":`...)
	text = rawjson.AppendASCII(text, rawjson.Quote(name))
	text = append(text, `,"type":"`+kind+`","params":`...)
	text = rawjson.AppendASCII(text, params)
	return append(text, `,"id":"`+id+`"}`+"\n"...), nil
}

// checkParams refuses what would jam the Editor.
func checkParams(params json.RawMessage) error {
	refuse := func(why string) error {
		return editor.Refused(editor.CodeInvalidParams, "The arguments %s, which would jam an isuzu UnityMCP 1.x Editor. Change them and call again.", why)
	}
	if rawjson.TypeOf(params) != rawjson.ObjectType || !rawjson.Valid(params) {
		return refuse("are not one JSON object")
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(params), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := dec.ReadToken()
		switch {
		case err != nil:
			return nil // The end, since params are valid.
		case dec.StackDepth() > maxParamsDepth:
			return refuse("nest more than " + strconv.Itoa(maxParamsDepth) + " levels deep")
		case token.Kind() == '0' && !readableNumber(token.String()):
			return refuse("hold a number that is too large, at " + string(dec.StackPointer()))
		}
	}
}

func readableNumber(text string) bool {
	if !strings.ContainsAny(text, ".eE") {
		return len(text) <= maxIntegerChars
	}
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}
