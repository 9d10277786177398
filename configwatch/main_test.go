package configwatch_test

import (
	"testing"

	"github.com/zkdocent/docent/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
