//! The tokens. Only the core language's keywords are here: all later ones are plain names.

use logos::Logos;

#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\n\x0b\x0c]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
#[rustfmt::skip]
pub enum Token {
    #[token("type")] Type,
    #[token("component")] Component,
    #[token("scoring")] Scoring,
    #[token("out")] Out,
    #[token("command")] Command,
    #[token("observe")] Observe,
    #[token("bands")] Bands,
    #[token("noise")] Noise,
    #[token("var")] Var,
    #[token("part")] Part,
    #[token("mode")] Mode,
    #[token("fault")] Fault,
    #[token("start")] Start,
    #[token("when")] When,
    #[token("goto")] Goto,
    #[token("holds")] Holds,
    #[token("end")] End,
    #[token("iff")] Iff,
    #[token("implies")] Implies,
    #[token("or")] Or,
    #[token("and")] And,
    #[token("not")] Not,
    #[token("in")] In,
    #[token("true")] True,
    #[token("false")] False,

    #[regex(r"[A-Za-z_[^\x00-\x7f]][A-Za-z0-9_[^\x00-\x7f]]*", is_name)]
    #[regex(r"`[^`\x00-\x1f\x7f]+`")] Name,
    #[regex(r"([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][+-]?[0-9]+)?")] Number,
    #[regex(r#""([^"\\\n]|\\["\\])*""#)] Text,

    #[token("(")] OpenRound,
    #[token(")")] CloseRound,
    #[token("[")] OpenSquare,
    #[token("]")] CloseSquare,
    #[token("{")] OpenCurly,
    #[token("}")] CloseCurly,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token(",")] Comma,
    #[token(".")] Dot,
    #[token("..")] Range,
    #[token("|")] Bar,
    #[token("@")] At,
    #[token("~")] Tilde,
    #[token("=")] Assign,
    #[token("==")] Equal,
    #[token("!=")] Unequal,
    #[token("<")] Less,
    #[token("<=")] AtMost,
    #[token(">")] Greater,
    #[token(">=")] AtLeast,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Times,
    #[token("/")] Over,

    /// Characters that make no token.
    Invalid,
    EndOfFile,
}

impl Token {
    /// Whether this comparison is true of two things in this order.
    pub fn accepts(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
            _ => order.is_ne(),
        }
    }

    pub fn is_reserved(self) -> bool {
        (self as u8) < (Self::Name as u8)
    }
}

/// Whether a name can be written without backquotes.
pub fn is_plain_name(name: &str) -> bool {
    let mut lexer = Token::lexer(name);
    !name.starts_with('`') && lexer.next() == Some(Ok(Token::Name)) && lexer.slice() == name
}

fn is_name(lexer: &mut logos::Lexer<Token>) -> bool {
    let text = lexer.slice();
    text.is_ascii() || text.chars().all(|c| c == '_' || c.is_alphanumeric())
}
