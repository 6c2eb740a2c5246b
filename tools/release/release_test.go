package main

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestPublish(t *testing.T) {
	r := release{version: "1.2.3", dir: t.TempDir()}
	binaries := []binary{{"windows", "arm64", []byte("arm")}, {"windows", "amd64", []byte("amd")}, {"darwin", "arm64", []byte("mac")}}
	if err := r.publish(binaries, nil); err != nil {
		t.Fatal(err)
	}

	var want []byte
	for _, name := range []string{"_windows_arm64.zip", "_windows_amd64.zip", "_darwin_arm64.tar.gz", ".mcpb"} {
		data, _ := os.ReadFile(filepath.Join(r.dir, "unitymux_1.2.3"+name))
		want = fmt.Appendf(want, "%x  unitymux_1.2.3%s\n", sha256.Sum256(data), name)
	}
	if got, _ := os.ReadFile(filepath.Join(r.dir, "SHA256SUMS")); !slices.Equal(got, want) {
		t.Errorf("checksums:\n%s\nwant:\n%s", got, want)
	}

	archive, err := zip.OpenReader(filepath.Join(r.dir, "unitymux_1.2.3.mcpb"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	read := func(name string) string {
		data, _ := fs.ReadFile(archive, strings.TrimPrefix(name, "${__dirname}/"))
		return string(data)
	}
	var m manifest
	if err := json.Unmarshal([]byte(read("manifest.json")), &m); err != nil {
		t.Fatal(err)
	}
	if m.Version != "1.2.3" || !slices.Equal(m.Compatibility.Platforms, []string{"win32", "darwin"}) ||
		read(m.Server.Config.Overrides["win32"].Command) != "amd" || read(m.Server.Config.Args[0]) != launcher ||
		read("server/darwin_arm64/unitymux") != "mac" {
		t.Errorf("the bundle does not match its manifest:\n%s", read("manifest.json"))
	}
}

func TestBadFlagsAreRefusedBeforeAnyBuild(t *testing.T) {
	for _, test := range [][3]string{{"v1.2.3", "linux/amd64", "-version"}, {"1.2", "linux/amd64", "-version"}, {"1.2.3", "plan9/386", "-targets"}} {
		r := release{version: test[0]}
		if err := r.run([]string{test[1]}); err == nil || !strings.HasPrefix(err.Error(), test[2]) {
			t.Errorf("%v: %v", test, err)
		}
	}
}
