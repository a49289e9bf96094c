//! What an assertion checks, in forms that stay the same when variables are introduced or inlined.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::obstacle::Obstacle;
use super::signs;
use super::statement::{Statement, ancestors};
use super::token::{Token, TokenKind};

/// A variable whose value takes more tokens than this is left as it is. Values can double with each definition.
const LONGEST_VALUE: usize = 200;

#[derive(Debug)]
pub struct Assertion {
    /// The position of the statement that says what is checked: the assertion, or the condition of a `fail()`.
    pub position: usize,
    /// The conditions around the assertion, and the assertion. A variable that only stands for a literal or for
    /// another variable is replaced by that.
    pub written: Vec<Token>,
    /// The same, with every variable replaced by its value.
    pub expanded: Vec<Token>,
    pub obstacles: Vec<Obstacle>,
    /// The name of the function that holds the assertion, if that is no test.
    pub helper: Option<String>,
    pub function: Rc<FunctionWords>,
}

/// The words of the test or helper that holds an assertion.
#[derive(Debug)]
pub struct FunctionWords {
    pub words: HashSet<String>,
    /// The words outside its assertions. Its variables are among them.
    pub set_up_words: HashSet<String>,
}

/// The variables that a function has set so far.
#[derive(Default)]
pub struct Variables {
    simple: HashMap<String, Vec<Token>>,
    all: HashMap<String, Vec<Token>>,
}

impl Variables {
    pub fn note(&mut self, statement: &Statement) {
        let Some((name, value)) = definition(&statement.tokens) else {
            return;
        };
        let is_simple = match value {
            [_] => true,
            [sign, _] => sign.is("-"),
            _ => false,
        };
        if is_simple && !statement.is_heading {
            let value = substitute(value, &self.simple);
            self.simple.insert(name.to_owned(), value);
        } else {
            self.simple.remove(name);
        }
        let value = substitute(value, &self.all);
        if value.len() <= LONGEST_VALUE && !statement.is_heading {
            self.all.insert(name.to_owned(), value);
        } else {
            self.all.remove(name);
        }
    }

    pub fn with_simple_values(&self, tokens: &[Token]) -> Vec<Token> {
        substitute(tokens, &self.simple)
    }

    pub fn with_all_values(&self, tokens: &[Token]) -> Vec<Token> {
        substitute(tokens, &self.all)
    }
}

/// For the assertion at `position`, in the function whose heading is at `function`: the position of the statement
/// that says what is checked, and the tokens of the assertion after those of its conditions.
pub fn checked(
    statements: &[Statement],
    position: usize,
    function: Option<usize>,
) -> (usize, Vec<Token>) {
    let mut conditions: Vec<usize> = ancestors(statements, position)
        .take_while(|at| function.is_none_or(|function| *at > function))
        .filter(|at| signs::is_condition(&statements[*at].shape))
        .collect();
    conditions.reverse();
    let mut tokens: Vec<Token> = conditions
        .iter()
        .flat_map(|at| statements[*at].tokens.clone())
        .collect();
    let statement = &statements[position];
    if signs::fails(&statement.shape) {
        // The message of a failure is no part of what is checked.
        tokens.push(Token::new(TokenKind::Symbol, "fail"));
        return (conditions.last().copied().unwrap_or(position), tokens);
    }
    // In Python's `assert condition, message`, only the condition counts.
    let is_before_message = |(token, depth): &(&Token, usize)| {
        !(statement.tokens[0].is("assert") && token.is(",") && *depth == 0)
    };
    let own = statement.tokens_with_depth().take_while(is_before_message);
    tokens.extend(own.map(|(token, _)| token.clone()));
    (position, tokens)
}

/// The name and value in `let name: Type = value`, `Type name = value` or `name := value`.
pub fn definition(tokens: &[Token]) -> Option<(&str, &[Token])> {
    let sign = tokens.iter().position(|token| token.is_any(&["=", ":="]))?;
    let target = tokens[..sign].split(|token| token.is(":")).next()?;
    let is_one_variable = !target
        .iter()
        .any(|token| token.is_any(&[",", ".", "->", "("]));
    let name = target
        .last()
        .filter(|name| name.is_word() && is_one_variable)?;
    Some((&name.text, &tokens[sign + 1..]))
}

fn substitute(tokens: &[Token], values: &HashMap<String, Vec<Token>>) -> Vec<Token> {
    let mut result = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let is_member = at > 0 && tokens[at - 1].is_any(&[".", "->", "::"]);
        let is_label = tokens
            .get(at + 1)
            .is_some_and(|next| next.is_any(&["=", ":="]));
        match values.get(&token.text) {
            Some(value) if token.is_word() && !is_member && !is_label => {
                result.extend_from_slice(value)
            }
            _ => result.push(token.clone()),
        }
    }
    result
}
