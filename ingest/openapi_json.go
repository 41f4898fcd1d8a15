package ingest

import (
	"encoding/json"
	"sync"

	"github.com/gofiber/fiber/v2"
	"go.yaml.in/yaml/v3"
)

var openAPIAsJSON = sync.OnceValues(func() ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(openAPI, &document); err != nil {
		return nil, err
	}
	return json.Marshal((*inOrder)(document.Content[0]))
})

func sendOpenAPIAsJSON(r *request) error {
	document, err := openAPIAsJSON()
	if err != nil {
		return err
	}
	r.Set(fiber.HeaderContentType, fiber.MIMEApplicationJSON)
	return r.Send(document)
}

// inOrder is YAML that keeps the order of its keys in JSON, as a Go map would not. The console shows them in that order.
type inOrder yaml.Node

func (n *inOrder) MarshalJSON() ([]byte, error) {
	var brackets, separators string
	switch n.Kind {
	case yaml.MappingNode:
		brackets, separators = "{}", ",:"
	case yaml.SequenceNode:
		brackets, separators = "[]", ",,"
	default:
		var value any
		if err := (*yaml.Node)(n).Decode(&value); err != nil {
			return nil, err
		}
		return json.Marshal(value)
	}
	text := []byte{brackets[0]}
	for i, child := range n.Content {
		member, err := (*inOrder)(child).MarshalJSON()
		if err != nil {
			return nil, err
		}
		if i > 0 {
			text = append(text, separators[i%2])
		}
		text = append(text, member...)
	}
	return append(text, brackets[1]), nil
}
