package scripts

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"unitymux/internal/editor"
	"unitymux/internal/files"
	"unitymux/internal/rawjson"
	"unitymux/internal/wire/coplay/command"
)

// A diskFile is a script as it was saved before an edit, where its project is on this machine.
//
// The Editor reads past a byte order mark and never writes one, and its structured edits put LF
// into a file of any kind. None of its commands shows or avoids that, so we put it right on disk.
type diskFile struct {
	path     string
	doc      *document         // nil if the file is not at hand
	encoding encoding.Encoding // nil for UTF-8 without a mark
}

func (s script) onDisk() (diskFile, error) {
	if s.root == "" {
		return diskFile{}, nil
	}
	f := diskFile{path: filepath.Join(s.root, s.asset())}
	data, err := os.ReadFile(f.path)
	if err != nil {
		return diskFile{}, nil // The Editor will say what is wrong, if it is wrong there too.
	}
	text, err := files.DecodeText(data)
	if err != nil {
		return f, editor.Refused(editor.CodeUnsupported, "An edit would ruin the text of %s that is not ASCII: %v.", s.asset(), err)
	}
	f.doc = newDocument(string(text))
	switch {
	case bytes.HasPrefix(data, []byte(byteOrderMark)):
		f.encoding = unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		f.encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		f.encoding = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return f, nil
}

const byteOrderMark = "\uFEFF"

func (f diskFile) crlf() bool { return f.doc != nil && f.doc.lineBreak() == "\r\n" }

// restore gives the file that the Editor wrote its encoding and line breaks back, and returns the
// Editor's reply with the hash that the file then has.
func (f diskFile) restore(body json.RawMessage) (json.RawMessage, error) {
	if f.encoding == nil && !f.crlf() {
		return body, nil
	}
	written, _ := rawjson.Unquote(rawjson.Find(body, "data", "sha256"))
	info, statErr := os.Stat(f.path)
	data, readErr := os.ReadFile(f.path)
	if statErr != nil || readErr != nil || hashOf(string(data)) != written {
		return body, nil // It is not as the Editor left it, so it is not ours to touch.
	}

	text := string(data)
	if f.crlf() {
		text = withLineBreak(text, "\r\n")
	}
	saved := []byte(text)
	var err error
	if f.encoding != nil {
		saved, err = f.encoding.NewEncoder().Bytes(saved)
	}
	if err == nil && !bytes.Equal(saved, data) {
		err = files.Publish(f.path, saved, info.Mode().Perm())
	}
	if err != nil {
		return nil, editor.Failed(editor.CodeToolFailed, "The edit was applied, so do not send it again. But the Editor changed "+
			"the file's byte order mark or line breaks, and they could not be put back: %v.", err)
	}
	return command.WithData(body, rawjson.Object{{Key: "sha256", Value: rawjson.Quote(hashOf(text))}}), nil
}
