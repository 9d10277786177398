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
	rules    tree.Rules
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

// WithOverlay merges further documents over the first, in order. An overlay need not exist.
// Mappings are merged key by key. Anything else is replaced whole, also in a type that
// decodes itself. A null puts a field or a map's entry back to its default, and removes an
// entry that has none. Inside a list, nulls reach the decoder as they are written.
//
// A YAML anchor is local to its document. An overlay changes only the place that it names,
// and not the other uses of an anchor.
func WithOverlay(paths ...string) Option {
	return func(o *options) { o.overlays = append(o.overlays, paths...) }
}

// WithDefaults gives the values that the documents are merged over. They are
// never changed, but values from Get may share their maps and slices.
func WithDefaults[T any](defaults T) Option {
	return func(o *options) { o.defaults = &defaults }
}

// WithEnv lets the environment variables whose names start with prefix override what is in
// ZooKeeper. They are read once, at the start, and are not written to the cache file. Their
// values are converted as for [Properties], except that a duration needs a unit. A variable
// that names no field is ignored, also under [WithStrict]. With the prefix "SHOP_":
//
//   - SHOP_DB_POOL_SIZE or SHOP_DB_POOLSIZE sets DB.PoolSize.
//   - SHOP_HOSTS=a,b sets the whole list Hosts, and so do SHOP_HOSTS_0 and SHOP_HOSTS_1.
//   - SHOP_LEVELS_COM_SHOP sets the entry of the map Levels that is spelled so, such as
//     "com-Shop". If there is none, it adds "com.shop".
func WithEnv(prefix string) Option {
	if prefix != "" {
		prefix = strings.TrimSuffix(prefix, "_") + "_"
	}
	return func(o *options) { o.env = tree.Environment(os.Environ(), prefix) }
}

// WithProfiles names the active profiles. Each may be a list with commas. For [WatchSpring] they choose
// the contexts, of which those of later profiles are stronger. Without this option, the environment
// variable SPRING_PROFILES_ACTIVE names them. With neither, the profile is "default".
//
// They also choose among the documents of one znode, which YAML divides with "---", and [Properties] with
// "#---". Later documents are stronger. One with the key spring.config.activate.on-profile counts only if
// that names an active profile, or is a true expression such as "prod & !eu". Any other condition is an
// error. As in Spring, the documents without a condition can set spring.profiles.include and
// spring.profiles.group, and if no profile is named also spring.profiles.active and spring.profiles.default.
func WithProfiles(profiles ...string) Option {
	return func(o *options) {
		o.rules.Profiles = append(o.rules.Profiles, tree.SplitProfiles(strings.Join(profiles, ","))...)
	}
}

// WithPlaceholders fills in placeholders in [YAML] and [JSON], as [Properties] and [WatchSpring] always do.
//
// ${db.host} stands for the environment variable DB_HOST, or else for the strongest value of that key in the
// documents. ${PORT:8080} has a default. Placeholders can nest, and \${ is the text "${". A value that
// reaches a field is refused if a placeholder in it cannot be filled in, or refers to itself.
//
// So whoever can write the documents can read the process's environment into its configuration.
func WithPlaceholders() Option {
	return func(o *options) { o.rules.Placeholders = true }
}

// WithSpringMode tells [WatchSpring] in which order your Java services read the contexts. Without it,
// WatchSpring refuses a configuration to which the two orders would give different values.
func WithSpringMode(mode SpringMode) Option {
	return func(o *options) { o.spring.mode = mode }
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
	return func(o *options) { o.rules.Strict = true }
}

// WithWaiting makes Watch wait for a good configuration, where it would fail
// because the first is missing or bad.
func WithWaiting() Option {
	return func(o *options) { o.wait = true }
}

// WithCacheFile keeps the last good documents in a file of mode 0600. Watch starts from
// there if ZooKeeper has no good configuration, or has not answered within two seconds.
// It does not use a file that is damaged, or that was written for other paths. On Windows
// the file has the permissions of its directory.
//
// Processes that watch the same paths can share the file, since each write renames a
// temporary file. A process that is killed may leave that behind, named ".NAME-" and a
// number. The next write removes every file with such a name.
func WithCacheFile(name string) Option {
	return func(o *options) { o.cache = cacheFile(name) }
}
