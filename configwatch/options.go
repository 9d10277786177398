package configwatch

import (
	"os"
	"strings"

	"github.com/zkdocent/docent/configwatch/internal/tree"
)

// An Option configures [Watch] or [WatchSpring].
type Option func(*options)

type options struct {
	overlays []string
	defaults any // a *T
	validate any // a func(T) error
	strict   bool
	wait     bool
	cache    cacheFile
	env      *tree.Tree
	spring   springOptions
}

func optionsOf(opts []Option) (o options) {
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// WithOverlay merges further documents over the first, in order. Mappings are
// merged key by key, and anything else is replaced. An overlay need not exist.
func WithOverlay(paths ...string) Option {
	return func(o *options) { o.overlays = append(o.overlays, paths...) }
}

// WithDefaults gives the values that the documents are merged over. They are
// never changed, but values from Get may share their maps and slices.
func WithDefaults[T any](defaults T) Option {
	return func(o *options) { o.defaults = &defaults }
}

// WithEnv lets the environment variables whose names start with prefix override what is in
// ZooKeeper. With "SHOP_", SHOP_DB_POOL_SIZE sets DB.PoolSize. They are read once, at the
// start, and those that name no field are ignored.
func WithEnv(prefix string) Option {
	if prefix != "" {
		prefix = strings.TrimSuffix(prefix, "_") + "_"
	}
	return func(o *options) { o.env = tree.Environment(os.Environ(), prefix) }
}

// WithProfiles gives [WatchSpring] the active profiles, of which the later are stronger.
// Each may be a list with commas. With none, the profile is "default".
func WithProfiles(profiles ...string) Option {
	return func(o *options) { o.spring.profiles += "," + strings.Join(profiles, ",") }
}

// WithProfileSeparator tells [WatchSpring] what stands before a profile in the name of a
// context, if that is not a comma.
func WithProfileSeparator(separator string) Option {
	return func(o *options) { o.spring.separator = separator }
}

// WithDefaultContext names the context that [WatchSpring] reads for every application, if
// that is not "application".
func WithDefaultContext(name string) Option {
	return func(o *options) { o.spring.shared = name }
}

// WithValidation refuses a merged value for which validate fails or panics. Its
// error is logged as it is, so keep secrets out of it.
func WithValidation[T any](validate func(T) error) Option {
	return func(o *options) { o.validate = validate }
}

// WithStrict refuses keys for which the type has no field. It needs [YAML], [JSON]
// or [Properties], wrapped or not; another Format has to be strict by itself.
func WithStrict() Option {
	return func(o *options) { o.strict = true }
}

// WithWaiting makes Watch wait for a good configuration, where it would fail
// because the first is missing or bad.
func WithWaiting() Option {
	return func(o *options) { o.wait = true }
}

// WithCacheFile keeps the last good documents in a file that only its owner can
// read. Watch starts from there if ZooKeeper has no good configuration, or has
// not answered within two seconds. Only Configs that watch the same paths can
// share a file.
func WithCacheFile(name string) Option {
	return func(o *options) { o.cache = cacheFile(name) }
}
