//! What a column can hold that concerns a person or a secret. `privacy` acts on nothing else.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Holds {
    /// Numbers, times, hashes, links, our own words, and paths within the repository.
    Fact,
    /// A person's login or name.
    Person,
    /// A machine's name, which is often its owner's.
    Machine,
    /// An address, or anything else that tells who a person is.
    Identity,
    /// A path on the machine that ran buildsift.
    InputPath,
    /// A name that a server was given, as a builder's is.
    Label,
    /// A file, test, target or step that a log names. It can be a path on the worker.
    Place,
    /// Free text that a program printed.
    Output,
    /// Free text that a person wrote.
    Words,
}
