package kafkaauth

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var linePattern = regexp.MustCompile(`line \d+`)

// written is an entry as the file has it.
type written struct {
	name                                     string
	brokers                                  []string
	tls                                      bool
	ca, cert, key                            string
	mechanism, user, password                string
	principal, keytab, krb5Conf, serviceName string
}

// parse takes relative paths from dir. A slip in YAML can make part of a password into any key or value,
// so errors give lines and the numbers of entries, and quote nothing but the paths of files.
func parse(data []byte, dir string, logger *slog.Logger) (map[string]*entry, error) {
	var file map[string]yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is not YAML or JSON with a list under credentials", cmp.Or(linePattern.FindString(err.Error()), "the file"))
	}
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil, errors.New("the file holds more than one YAML document")
	}
	list := file["credentials"]
	if len(file) != 1 || list.Kind != yaml.SequenceNode {
		return nil, errors.New("the file must hold a list under credentials, and nothing else; for none, write `credentials: []`")
	}
	entries := map[string]*entry{}
	for i, node := range list.Content {
		w, err := readEntry(node, dir)
		if err == nil && entries[w.name] != nil {
			err = errors.New("an earlier entry has the same name")
		}
		if err == nil {
			entries[w.name], err = newEntry(w, logger)
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d, from line %d: %w", i+1, node.Line, err)
		}
	}
	return entries, nil
}

func readEntry(node *yaml.Node, dir string) (*written, error) {
	var fields map[string]yaml.Node
	if node.Decode(&fields) != nil {
		return nil, errors.New("it must be settings such as `name: prod`, each given once")
	}
	w := &written{tls: true}
	texts := map[string]*string{
		"name": &w.name, "ca": &w.ca, "cert": &w.cert, "key": &w.key, "mechanism": &w.mechanism, "user": &w.user, "password": &w.password,
		"principal": &w.principal, "keytab": &w.keytab, "krb5_conf": &w.krb5Conf, "service_name": &w.serviceName,
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		value := fields[key]
		// YAML drops the start of an unquoted text such as `!abc def`, as a tag. Unlike a null, it decodes without an error.
		if value.ShortTag() == "!!null" || value.Style&yaml.TaggedStyle != 0 {
			value = yaml.Node{Kind: yaml.MappingNode, Line: value.Line}
		}
		switch text := texts[key]; {
		case key == "brokers":
			if value.Decode(&w.brokers) != nil {
				return nil, fmt.Errorf("line %d: brokers must be a list such as [kafka-1:9093]", value.Line)
			}
		case key == "tls":
			if value.Decode(&w.tls) != nil {
				return nil, fmt.Errorf("line %d: tls must be true or false", value.Line)
			}
		case text == nil:
			return nil, fmt.Errorf("line %d has an unknown key; use brokers, tls, %s", value.Line, strings.Join(slices.Sorted(maps.Keys(texts)), ", "))
		case value.Decode(text) != nil || *text == "":
			return nil, fmt.Errorf("line %d: %s must be text, in quotes if it has punctuation", value.Line, key)
		}
	}
	for _, path := range []*string{&w.ca, &w.cert, &w.key, &w.keytab, &w.krb5Conf} {
		if strings.Contains(*path, "-----BEGIN") || strings.Contains(*path, "\n") {
			return nil, errors.New("ca, cert, key, keytab and krb5_conf are the paths of files, not their contents")
		}
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	if w.name == "" {
		return nil, errors.New("it needs a name")
	}
	return w, nil
}
