//! The scripted model.

use serde_json::json;
use tenon_agent::provider::Scripted;
use tenon_model::{Message, ToolCall};

use super::{ask, greet, result};

#[tokio::test]
async fn each_request_takes_the_next_step_until_there_is_none() {
    let steps = [json!("Hi"), json!({ "call": "weather", "input": { "city": "Oslo" } }), json!({ "echo": "system" })];
    let model = Scripted::new(steps.to_vec()).unwrap();
    let asked = greet(&model).await;
    assert_eq!((asked.result.unwrap().text, asked.streamed), ("Hi".to_owned(), vec!["Hi".to_owned()]));
    let call = ToolCall { id: String::new(), name: "weather".to_owned(), input: json!({ "city": "Oslo" }) };
    assert_eq!(greet(&model).await.result.unwrap().tool_calls, [call]);
    assert_eq!(greet(&model).await.result.unwrap().text, "Be brief.");
    assert_eq!(greet(&model).await.result.unwrap_err().message, "the script ran out: it has no step for request 4");
}

#[tokio::test]
async fn the_last_tool_result_is_echoed_if_there_is_one() {
    let model = Scripted::new(vec![json!({ "echo": "tool_result" }); 2]).unwrap();
    let history = [result("a", "first", false), result("b", "second", true), Message::user("And?")];
    assert_eq!(ask(&model, &history, &[]).await.result.unwrap().text, "second");
    assert!(greet(&model).await.result.unwrap_err().message.contains("index 1 echoes a tool result"));
}

#[tokio::test]
async fn usage_does_not_depend_on_earlier_messages() {
    let model = Scripted::new(vec![json!("Hi"); 2]).unwrap();
    let short = greet(&model).await.result.unwrap().usage;
    assert!(short.input_tokens > 0 && short.output_tokens > 0);
    assert_eq!(ask(&model, &vec![Message::user("Hello"); 100], &[]).await.result.unwrap().usage, short);
}

#[test]
fn a_bad_step_is_named_by_its_index() {
    let good = json!({ "call": "weather" });
    assert!(Scripted::new(vec![good.clone()]).is_ok());
    for bad in [json!(7), json!({}), json!({ "echo": "user" }), json!({ "call": 1 }), json!({ "call": "a", "in": {} })]
    {
        let problem = Scripted::new(vec![good.clone(), bad]).unwrap_err();
        assert_eq!(problem.message, "the script has no valid step at index 1");
    }
}
