package configwatch

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/configwatch/internal/tree"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/zktest"
)

func decodeBy[T any](format Format, opts []Option, texts ...string) (T, error) {
	l, err := newLoader[T](format, optionsOf(opts))
	if err != nil {
		return *new(T), err
	}
	var docs []Document
	for i, text := range texts {
		docs = append(docs, Document{Path: fmt.Sprint("/", i), Data: []byte(text)})
	}
	return l.decode(docs)
}

func TestPlaceholdersAreFilledInAsInSpring(t *testing.T) {
	t.Setenv("DOCENT_TEST_SET", "from the environment")
	for text, want := range map[string]string{
		"db.url=pg://${db.host}/till\ndb.host=h":                 "pg://h/till",
		"db.url=${a}${a}\na=${b}!\nb=x":                          "x!x!",
		"db.url=${missing:pg://h:5432}":                          "pg://h:5432",
		"db.url=${missing:${b:{x}}}":                             "{x}",
		"db.url=${a:${missing}}\na=1":                            "1",
		"db.url=${missing:}":                                     "",
		"db.url=${${which}.host}\nwhich=eu\neu.host=e":           "e",
		"db.url=${my-host}\nmyHost=relaxed":                      "relaxed",
		"db.url=${DB.URL:exact}":                                 "exact",
		"db.url=${list[1]}\nlist[0]=a\nlist[1]=b":                "b",
		"db.url=${DOCENT_TEST_SET:no}":                           "from the environment",
		"db.url=${docent.test-set}\ndocent.test-set=no":          "from the environment",
		`db.url=\\${a} $5 ${open`:                                "${a} $5 ${open",
		"db.url=a\nunused=${missing}\nloop=${loop}":              "a",
		"db.url=${missing}\n#---\ndb.url=${a}\na=1\n#---\na=2\n": "2",
	} {
		got, err := decodeTexts(Properties, shop{}, false, text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got.DB.URL, text)
	}
	expectDecoded(t, Properties, shop{DBPool: 8, Ports: []int{1, 2}}, "db-pool=${DB_POOL:8}\nratio=${RATIO:}\nports=${p}", "p=1,2")

	for text, want := range map[string]string{
		"db.url=${hunter2}":               `line 1, key "db.url": a placeholder has no value`,
		"extra.a=${b}\nb=${hunter2}":      `key "extra.a": a placeholder has no value`,
		"raw.a=${hunter2}":                "a placeholder has no value",
		"db.url=${a}\na=${db.url:hunter}": "refers to itself",
	} {
		_, err := decodeTexts(Properties, shop{}, false, text)
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "hunter")
		require.NoError(t, Check(Properties, []byte(text)))
	}
}

func TestYAMLAndJSONHavePlaceholdersOnlyIfAsked(t *testing.T) {
	t.Parallel()
	const text = `{"db": {"url": "${db.hosts[0]}:${port:5}", "hosts": ["h"]}, "ports": ["${port:5}"]}`
	for _, format := range []Format{YAML, JSON} {
		got, err := decodeBy[shop](format, []Option{WithPlaceholders()}, text, `{"port": 6}`)
		require.NoError(t, err)
		assert.Equal(t, shop{DB: database{URL: "h:6"}, Ports: []int{6}}, got)
		_, err = decodeBy[shop](format, nil, text)
		require.ErrorContains(t, err, "placeholders need WithPlaceholders")
		expectDecoded(t, format, database{URL: "${a}"}, `{"url": "${a}"}`)
	}
	got, err := decodeBy[shop](YAML, []Option{WithPlaceholders()}, "a: 1_000\nb: 010\nc: '010'\nports: ${a},${b},${c}")
	require.NoError(t, err)
	assert.Equal(t, []int{1000, 8, 10}, got.Ports)

	_, err = decodeBy[shop](formats["json.Unmarshal"], []Option{WithPlaceholders()}, "{}")
	require.ErrorIs(t, err, errForeignFormat)

	l := loader[shop]{format: Properties, env: tree.Environment([]string{"SHOP_DB_HOST=e"}, "SHOP_")}
	got, err = l.decode([]Document{{Data: []byte("db.host=d\ndb.url=${db.host}")}})
	require.NoError(t, err)
	assert.Equal(t, "e", got.DB.URL)
}

func TestProfilesChooseAmongDocuments(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		condition, profiles string
		active              bool
	}{
		{"prod", "", false}, {"prod", "eu,prod", true}, {"default", "", true}, {"default", "eu", false}, {"!prod", "", true},
		{"dev, prod", "prod", true}, {"prod & !eu", "prod,eu", false}, {"(a | b) & c", "b,c", true}, {"a | b | c", "d", false},
	} {
		want := map[bool]string{true: "on", false: "base"}[test.active]
		for layout, format := range map[string]Format{
			"url=base\n#---\nspring.config.activate.on-profile=%s\nurl=on":                           Properties,
			"url=base\r\n!--- \r\nspring.config.activate.onProfile[0]=%s\r\nurl=on":                  Properties,
			"url: base\n---\nspring:\n  config:\n    activate:\n      on-profile: '%s'\nurl: 'on'\n": YAML,
			"url: base\n---\nspring.config.activate.on-profile: ['%s']\nurl: 'on'\n---\n":            YAML,
			"url: base\n---\nspring:\n  profiles: '%s'\nurl: 'on'":                                   YAML,
		} {
			text := fmt.Sprintf(layout, test.condition)
			got, err := decodeBy[database](format, []Option{WithProfiles(test.profiles), WithStrict()}, text)
			require.NoError(t, err, text)
			assert.Equal(t, want, got.URL, "%q under %q", text, test.profiles)
			require.NoError(t, Check(format, []byte(text)))
		}
	}
}

func TestDocumentsNameTheirOwnProfiles(t *testing.T) {
	t.Parallel()
	const prod = "\n---\nspring.config.activate.on-profile: prod\nurl: prod"
	for _, first := range []string{
		"spring.profiles.active: ${DOCENT_TEST_UNSET:prod}", "spring: {profiles: {default: prod}}", "spring.profiles.include: [a, prod]",
		"spring.profiles: {active: live, group: {live: 'live,prod'}}",
		"spring.profiles.active: dev\n---\nspring.profiles.active: [prod]", "spring.profiles.include: prod\n---\nspring.profiles.include: a",
	} {
		expectDecoded(t, YAML, database{URL: "prod"}, first+prod)
	}
	expectDecoded(t, YAML, database{}, "spring.profiles.active: [a, prod]"+prod, "spring.profiles.active: [b]")
	_, err := decodeBy[database](YAML, []Option{WithProfiles("prod")}, "url: a"+prod+"\nspring.profiles.include: db")
	require.ErrorContains(t, err, "cannot add profiles")

	got, err := decodeBy[database](YAML, []Option{WithProfiles("dev")}, "spring.profiles.active: prod"+prod)
	require.NoError(t, err)
	assert.Empty(t, got.URL)
}

func TestSpringsVariableNamesTheProfilesUnlessTheProgramDoes(t *testing.T) {
	t.Setenv("SPRING_PROFILES_ACTIVE", "prod")
	const text = "spring.profiles.active=dev\nurl=${spring.profiles.active}\n#---\nspring.config.activate.on-profile=prod\nmax-pool-size=5"
	expectDecoded(t, Properties, database{URL: "prod", MaxPoolSize: 5}, text)
	got, err := decodeBy[database](Properties, []Option{WithProfiles("eu")}, text)
	require.NoError(t, err)
	assert.Equal(t, database{URL: "eu"}, got)

	c := zktest.Connect(t, zktest.Chroot(t))
	require.NoError(t, Publish(testkit.Context(t), c, "/config/shop,prod/url", []byte("p")))
	cfg, err := WatchSpring[database](testkit.Context(t), c, "/config", "shop")
	require.NoError(t, err)
	assert.Equal(t, "p", cfg.Get().URL)
	require.NoError(t, cfg.Close())
}

func TestOnlyALoneMarkerStartsADocument(t *testing.T) {
	t.Parallel()
	for marker, want := range map[string]int{"#---": 1, "# c\n\n#---": 1, " #---": 0, "#----": 0, "# c\n#---": 0, "#---\n# c": 0} {
		expectDecoded(t, Properties, database{MaxPoolSize: want}, "max-pool-size=1\n"+marker+"\nspring.config.activate.on-profile=prod")
	}
}

func TestAConditionThatCannotBeJudgedIsAnError(t *testing.T) {
	t.Parallel()
	for _, condition := range []string{"on-cloud-platform=kubernetes", "on-profile=a & b | c", "on-profile=(a", "on-profile=${p}", "on-profile=a!"} {
		_, err := decodeTexts(Properties, database{}, false, "url=a\n#---\nspring.config.activate."+condition)
		require.ErrorContains(t, err, "line 3", condition)
		require.ErrorContains(t, err, "cannot be judged", condition)
	}
}

func TestEveryFormatHasOneSetOfRules(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]shop{
		`{"hosts": "a, b", "ports": 80}`:                   {Hosts: []string{"a", "b"}, Ports: []int{80}},
		`{"hosts": "", "dbpool": "", "db": ""}`:            {Hosts: []string{}},
		`{"dbpool": "8", "debug": "ON", "ratio": "0.5"}`:   {DBPool: 8, Debug: true, Ratio: 0.5},
		`{"db": {"url": 5}}`:                               {DB: database{URL: "5"}},
		`{"levels": {"com": {"shop": "a", "[b.c]": [1]}}}`: {Levels: map[string]string{"com.shop": "a", "com.b.c.0": "1"}},
		`{"levels": {"[/api/**]": "a", "[::1]:80": "b"}}`:  {Levels: map[string]string{"/api/**": "a", "[::1]:80": "b"}},
		`{"named": {"[a.b]": {"url": "u"}}}`:               {Named: map[string]database{"a.b": {URL: "u"}}},
		`{"named": {"a.url": "u", "b.c": {"url": "v"}}}`:   {Named: map[string]database{"a": {URL: "u"}, "b.c": {URL: "v"}}},
		`{"allow": {"a.b[0]": "x", "a.b[1]": "y"}}`:        {Allow: map[string][]string{"a.b": {"x", "y"}}},
		`{"extra": {"[a.b]": {"c": "d"}}}`:                 {Extra: map[string]any{"a.b": map[string]any{"c": "d"}}},
		`{"allow": {"a": {"b": "c,d", "e": ["f"]}}}`:       {Allow: map[string][]string{"a.b": {"c", "d"}, "a.e": {"f"}}},
	} {
		expectDecoded(t, YAML, want, text)
		expectDecoded(t, JSON, want, text)
	}
}

func TestAKeyThatSetsNothingAddsNothing(t *testing.T) {
	t.Parallel()
	want := shop{Named: map[string]database{"south": {URL: "s"}}, Shards: []database{{URL: "a"}}}
	expectDecoded(t, Properties, want, "named.north.colour=red\nnamed.south.url=s\nshards[0].url=a\nshards[1].street=b\nreplica.colour=red")
	expectDecoded(t, YAML, want, "named: {north: {colour: red}, south: {url: s}}\nshards: [{url: a}]\nreplica: {colour: red}")
	expectDecoded(t, YAML, shop{Named: map[string]database{"north": {}}, Replica: &database{}}, "named: {north: {}}\nreplica: {}")
	expectDecoded(t, YAML, []*database{{}, nil}, "[{colour: red}, null]")

	got, err := decodeTexts(Properties, want, false, "shards[0].street=b")
	require.NoError(t, err)
	assert.Equal(t, want, got)
	_, err = decodeTexts(Properties, shop{}, false, "shards[0].street=a\nshards[1].url=b")
	require.ErrorContains(t, err, "with no gap")
}

func TestEmptyBracketsMarkAList(t *testing.T) {
	t.Parallel()
	want := shop{Hosts: []string{"a", "b"}, Allow: map[string][]string{"k": {"c"}}}
	expectDecoded(t, Properties, want, "hosts=old\n#---\nhosts[]=a,b\nallow.k[]=c")
}

func TestBracketsNestAndStandForDots(t *testing.T) {
	t.Parallel()
	want := shop{Levels: map[string]string{"crates[2].weight": "5"}, DB: database{"u", 6, 0}}
	expectDecoded(t, Properties, want, "levels[crates[2].weight]=5\ndb[max-pool-size]=6\n[db].url=u")
}

func FuzzPlaceholdersAndProfiles(f *testing.F) {
	f.Add("${a:${b}}\\${", "(a | !b) & c", "a[b[0]].c")
	f.Fuzz(func(t *testing.T, value, condition, key string) {
		text := fmt.Sprintf("db.url=%s\n%s=%[1]s\nlevels%[2]s=1\n#---\nspring.config.activate.on-profile=%s", value, key, condition)
		if _, err := decodeTexts(Properties, shop{}, false, text); err != nil {
			require.ErrorIs(t, err, ErrInvalid)
		}
	})
}
