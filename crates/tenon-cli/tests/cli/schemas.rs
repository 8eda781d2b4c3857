//! The host validates in its own process, so no schema of an extension's may hang it or crash it.

use serde_json::json;

use crate::support::{Called, Extension, World, assert_contains};

/// `chain(n, link, last)` has definitions 0 to n, where each but the last is `link` of a reference to the next.
const HELPERS: &str = r#"
    const ref = (n) => ({ $ref: `#/$defs/d${n}` });
    const many = (length, make) => Array.from({ length }, (_, n) => make(n));
    const chain = (n, link, last = { type: "string" }) => ({
      ...ref(0),
      $defs: Object.fromEntries(many(n + 1, (at) => [`d${at}`, at < n ? link(ref(at + 1)) : last])),
    });
    const nest = (n, it = {}) => (n ? nest(n - 1, { a: it }) : it);
    const catastrophic = "^(?=a)(a|aa|(?=a)a)+\\1$";"#;

fn giving<'a>(world: &'a World, schema: &str, value: &str) -> Extension<'a> {
    let draft = world.extension("giver").code(HELPERS).tool("fine", "return 'fine';");
    draft.tool_with("give", &format!("output: s.json({schema})"), &format!("return {value};")).write()
}

/// Holds a result to a schema, and makes sure that the host still answers afterwards.
#[track_caller]
fn judged(schema: &str, value: &str) -> Called {
    let world = World::new();
    let mut mcp = giving(&world, schema, value).mcp();
    let called = mcp.call("give", json!({}));
    assert_eq!(mcp.call("fine", json!({})).ok(), "fine");
    called
}

#[test]
fn references_that_do_not_end_are_refused_at_loading() {
    let world = World::new();
    let flaws = [
        ("{ $ref: '#' }", "in a circle"),
        ("chain(3, (next) => ({ anyOf: [next, next] }), ref(0))", "in a circle"),
        ("chain(500, (next) => ({ allOf: [next] }))", "64 levels"),
        ("chain(20_000, (next) => next)", "10000 subschemas"),
        ("chain(2_000, (a) => ({ properties: { a } }))", "1000 definitions"),
        ("{ $dynamicAnchor: 'it', items: { $dynamicRef: '#it' } }", "$dynamicRef"),
        ("{ items: { $id: 'urn:inner', $ref: '#' } }", "$id"),
        ("{ $ref: '#/$defs/absent' }", "not a pointer"),
    ];
    for (schema, why) in flaws {
        assert_contains(giving(&world, schema, "1").check().fails("schema"), why);
    }
    judged("chain(60, (next) => next)", "'text'").ok();
    judged("chain(990, (a) => ({ properties: { a } }))", "nest(60)").ok();
    judged("{ $ref: '#/$defs/a%20b', $defs: { 'a b': { type: 'string' } } }", "1").fails("invalid-output");
}

#[test]
fn alternatives_that_multiply_are_judged_all_the_same() {
    for keyword in ["anyOf", "allOf"] {
        let schema = format!("chain(30, (next) => ({{ {keyword}: [next, next, next] }}))");
        judged(&schema, "'text'").ok();
        judged(&schema, "1").fails("invalid-output");
    }
    let unevaluated = "{ ...chain(30, (next) => ({ anyOf: [next, next, next] }), {}), unevaluatedProperties: false }";
    judged(unevaluated, "{}").ok();
    judged(unevaluated, "{ a: 1 }").fails("invalid-output");
    let conditions = "chain(30, (next) => ({ if: next, then: next, else: next }))";
    judged(conditions, "1").fails("invalid-output");

    let recursive = "{ type: 'object', anyOf: many(2, () => ({ properties: { a: { $ref: '#' } } })) }";
    judged(recursive, "nest(60)").ok();
    judged(recursive, "nest(60, 1)").fails("invalid-output");
    assert_contains(judged(recursive, "nest(2, 1)").fails("invalid-output"), "anyOf");
}

#[test]
fn unevaluated_keywords_inside_each_other_are_held_to_a_number() {
    let nested = |depth: usize| {
        let wrap = "(it) => ({ allOf: [it], unevaluatedProperties: false })";
        format!("many({depth}, () => 0).reduce({wrap}, {{ properties: {{ a: true }} }})")
    };
    assert_contains(giving(&World::new(), &nested(28), "{ a: 1 }").check().fails("schema"), "`unevaluated`");
    judged(&nested(8), "{ a: 1 }").ok();
    judged(&nested(8), "{ b: 1 }").fails("invalid-output");
}

#[test]
fn work_that_is_too_deep_or_too_wide_is_refused() {
    let winding = "chain(28, (next) => ({ allOf: [next] }), { properties: { a: ref(0) } })";
    assert_contains(judged(winding, "nest(60)").fails("limit"), "inside each other");
    judged(winding, "nest(5)").ok();
    let wide = "{ items: { allOf: many(500, (n) => ({ minimum: -n, enum: many(200, (it) => it) })) } }";
    assert_contains(judged(wide, "Array(100_000).fill(1)").fails("limit"), "steps");
    judged(wide, "[1, 2]").ok();
    let comparing = "{ allOf: many(5000, () => ({ uniqueItems: true })) }";
    assert_contains(judged(comparing, "many(40, (n) => Array(1000).fill(n))").fails("limit"), "steps");
    judged(comparing, "[[1], [2]]").ok();
}

#[test]
fn a_catastrophic_pattern_ends() {
    let text = "'a'.repeat(50) + '!'";
    judged("{ pattern: '^(a+)+$' }", text).fails("invalid-output");
    let texts = format!("many(5000, (n) => {text} + n)");
    assert_contains(judged("{ items: { not: { pattern: catastrophic } } }", &texts).fails("limit"), "backtracking");
    let keys = format!("Object.fromEntries({texts}.map((key) => [key, 1]))");
    judged("{ patternProperties: { [catastrophic]: true } }", &keys).fails("limit");
    judged("{ propertyNames: { pattern: catastrophic } }", &keys).fails("limit");
    let each_ends = "many(100_000, (n) => 'a'.repeat(11) + '!' + n)";
    assert_contains(judged("{ items: { not: { pattern: catastrophic } } }", each_ends).fails("limit"), "for patterns");
    judged("{ pattern: catastrophic }", "'aaaa'").ok();
    assert_contains(judged("{ pattern: catastrophic }", "'b'").fails("invalid-output"), "does not match");
}

#[test]
fn one_match_that_takes_long_is_left_behind() {
    // At each place in the text, the look-ahead scans all the rest.
    let schema = "{ pattern: '(?![ab]*$)[ab]' }";
    assert_contains(judged(schema, "'a'.repeat(900_000)").fails("limit"), "for patterns");
    judged(schema, "'a'.repeat(1000) + '!'").ok();
}

#[test]
fn patterns_that_take_long_to_compile_are_refused() {
    let world = World::new();
    let slow = "{ allOf: many(9000, (n) => ({ pattern: `(\\\\p{L}{50}x${n})+y` })) }";
    assert_contains(giving(&world, slow, "1").check().fails("schema"), "compiling its patterns");
    assert_contains(giving(&world, "{ pattern: 'a'.repeat(5000) }", "1").check().fails("schema"), "4096 bytes");
    giving(&world, "{ pattern: '^\\\\p{L}+$' }", "'é'").call("give").ok();
}

#[test]
fn defaults_cannot_fill_the_host_s_memory() {
    let world = World::new();
    let input = "input: s.object({ all: s.array(s.object({ text: s.string({ default: 'x'.repeat(1e6) }) })) })";
    let mut mcp = world.extension("taker").tool_with("take", input, "return input.all[1].text.length;").write().mcp();
    assert_contains(mcp.call("take", json!({ "all": vec![json!({}); 10_000] })).fails("limit"), "defaults");
    assert_eq!(mcp.call("take", json!({ "all": [{}, {}] })).ok(), "1000000");
}
