package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// sealed puts a manifest in an envelope with the right checksum, so that the checks behind that are reached.
func sealed(manifest string) []byte {
	sum, _ := checksum([]byte(manifest))
	return fmt.Appendf(nil, `{"crc32c":%d,"manifest":%s}`, sum, manifest)
}

const sample = `{"format":1,"program":"p","state":{"Step":3},"block_size":16,"buffers":[{"name":"a","type":"int8","shape":[2,3],"size":17,"crc32c":[1,2]}]}`

func TestManifestsThatMakeNoSenseAreRefused(t *testing.T) {
	if _, err := parseManifest(sealed(sample)); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{`"format":1`, `"format":0`, "lacks a format"},
		{`"block_size":16`, `"block_size":0`, "lacks a format"},
		{`"size":17`, `"size":33`, "do not cover"},
		{`"size":17`, `"size":-9223372036854775808`, "do not cover"},
		{`"name":"a"`, `"name":"../../a"`, "cannot name"},
		{`"shape":[2,3]`, `"shape":"2x3"`, "cannot unmarshal"},
	} {
		if _, err := parseManifest(sealed(strings.Replace(sample, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v", c[1], err)
		}
	}
}

func TestAHugeManifestIsNotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), manifestName)
	if err := errors.Join(os.WriteFile(path, nil, 0o666), os.Truncate(path, 1<<40)); err != nil {
		t.Fatal(err)
	}
	if _, err := readManifest(path); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestNamesMustDifferInMoreThanCase(t *testing.T) {
	if err := CheckNames([]string{"größe", "u_0.old"}); err != nil {
		t.Error(err)
	}
	if CheckNames([]string{"u", "U"}) == nil {
		t.Error("u and U were accepted")
	}
}

// FuzzManifest checks that whatever is accepted names only files in its directory, and is written back unchanged.
func FuzzManifest(f *testing.F) {
	f.Add([]byte(sample))
	f.Add(sealed(sample))
	f.Add([]byte(`{"format":2}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, text := range [][]byte{text, sealed(string(text))} {
			m, err := parseManifest(text)
			if err != nil {
				continue
			}
			for _, file := range m.Files {
				if filepath.Dir(npyPath("dir", file.Name)) != "dir" {
					t.Fatalf("the name %q leaves the directory", file.Name)
				}
			}
			_ = m.fits("p", []Array{{Name: "a", Elem: reflect.TypeFor[int8]()}})
			encoded, err := m.encode()
			if err != nil {
				t.Fatal(err)
			}
			again, err := parseManifest(encoded)
			if err != nil {
				t.Fatal(err)
			}
			if m.State, _ = json.Marshal(m.State); !reflect.DeepEqual(m, again) {
				t.Fatalf("%+v became %+v", m, again)
			}
		}
	})
}
