//go:build system

package producers_test

import "testing"

func TestTheCurlRecipe(t *testing.T) { checkScript(t, example("curl/send.sh")) }

func TestThePythonRecipe(t *testing.T) { checkScript(t, example("python/send.py")) }
