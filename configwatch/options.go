package configwatch

// An Option configures [Watch].
type Option func(*options)

type options struct {
	overlays []string
	defaults any // a *T
	validate any // a func(T) error
	strict   bool
	wait     bool
	cache    cacheFile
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

// WithValidation refuses a merged value for which validate fails or panics. Its
// error is logged as it is, so keep secrets out of it.
func WithValidation[T any](validate func(T) error) Option {
	return func(o *options) { o.validate = validate }
}

// WithStrict refuses keys for which the type has no field. It needs [YAML] or
// [JSON]; another Format has to be strict by itself.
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
