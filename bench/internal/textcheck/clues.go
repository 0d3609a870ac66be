package textcheck

// A clue is one thing that can be said of an atom where it stands. None proves anything alone.
type clue uint8

const (
	// Words.
	plainWord     clue = iota // in small Latin letters, and none of the common ones
	shortWord                 // such a word of one or two letters
	longWord                  // of 13 letters or more
	overlongWord              // a further part of a word that had to be cut
	unspeakable               // see isUnspeakable
	capitalWord               // begins with a capital
	midCapital                // does so after a small word
	capitalPair               // does so after another such word
	allCapitals               // of two letters or more
	loneCapital               // of one
	newAccent                 // has a Latin letter beyond ASCII that the text has not had
	knownAccent               // has only such as it has had
	englishWord               // one of functionWords
	commonWord                // one of commonWords or commonSigns
	soundPhrase               // follows an English function word as grammar allows
	brokenPhrase              // follows one as it does not
	functionRun               // the fourth function word in a row, or later
	bareWord                  // no common word has come for eight words
	bareEnglish               // none has come for four, though this one looks English
	breathless                // no mark or line break has come for sixteen words
	endlessClause             // nor for forty
	runawayName               // the twelfth part of a name with underscores, or later

	// Recurrence, by which a text can be compressed.
	doubled      // the same word or number as the last
	echo         // an uncommon word that came just before, in other company
	knownWord    // an uncommon word that came further back
	knownPair    // these two atoms have come before
	knownTriple  // these three have
	fewAtoms     // the line's last twelve atoms or more hold five different ones at most
	fewSequences // under a third of the four-character sequences in its last 64 characters differ
	cyclingWord  // a word in which four letters come twice
	knownShape   // five atoms of these kinds have, with these marks and gaps

	// Seams.
	caseSeam     // a capital glued to a small letter, in running text
	nameSeam     // the same, in a name that touches a mark of code
	capitalsSeam // small letters glued to a word in capitals
	digitSeam    // a digit glued to a letter, or a letter to a digit
	scriptSeam   // a letter glued to one of another alphabet
	signSeam     // the same where either script has no spaces, or is Korean
	scriptSwitch // another script after a space
	thirdScript  // a script that is neither of the line's last two
	scriptTurn   // one that followed those two before, as in a glossary
	sameScript   // the same script again, if it is neither Latin nor Han
	sameSigns    // Han or kana again

	// Marks and numbers.
	anyMark       // a run of one mark or symbol
	markRun       // of three or more
	longRun       // of eight or more, of a mark that draws no lines or that is glued to other text
	freshMark     // one that has not come lately
	rareSymbol    // such a one beyond ASCII
	idiom         // glued to another mark as code, prose or formulas have it
	oddMarks      // glued to another in any other way
	spacedMarks   // after another mark that stands apart, and a space
	clauseEnd     // a word after a comma or the like, which stands properly
	sentenceStart // a capital after a full stop
	smallStart    // a small letter there
	looseMark     // a comma or a stop with no word before it
	brokenClause  // one right after another, or after an opening bracket
	markInWord    // a letter or digit glued to a mark that should have a space after it
	joint         // a letter or digit glued to a mark that joins it to another
	operator      // follows a mark with a space on both sides
	escape        // a word after a backslash
	pairedMark    // a bracket or quotation mark with a partner
	unopened      // a closing one without
	unclosed      // any other without
	number        // a run of digits
	numberRow     // after another and a space
	numberList    // after another and a comma
	opaqueText    // see opaque

	// Layout.
	lineStart  // the first atom of a line
	indented   // of an indented one
	likeLine   // of one that begins as either of the last two did
	evenLines  // of one that follows two lines of the same length
	scrapLine  // of one that follows a line of one or two atoms
	raggedGap  // after several spaces in mid-line
	blankLines // after two or more empty lines

	// A model that is broken stays broken. These count only for a stretch that reaches so far.
	textStart
	textEnd

	clueCount
)
