/* Only the first extension defines these. An `.if` would trip over the `.ifdef` that it skips. */
.set .Ltickrv.is_first, 0
.ifndef .Ltickrv.value
    .set .Ltickrv.is_first, 1
.endif
.rept .Ltickrv.is_first

/* Gives the names the numbers from 0 on. */
.macro __tickrv_table table, names:vararg
    .set .Ltickrv.value, 0
    .irp name, \names
        .set .Ltickrv.\table\().\name, .Ltickrv.value
        .set .Ltickrv.value, .Ltickrv.value + 1
    .endr
.endm

/* Each of these reads one operand into .Ltickrv.value. */
.macro __tickrv_named table, text, what
    .ifdef .Ltickrv.\table\().\text
        .set .Ltickrv.value, .Ltickrv.\table\().\text
    .else
        .error "`\text' is not \what"
    .endif
.endm
.macro __tickrv_x text
    __tickrv_named x, \text, "an integer register"
.endm
.macro __tickrv_f text
    __tickrv_named f, \text, "a float register"
.endm
.macro __tickrv_rounding text
    __tickrv_named rounding, \text, "a rounding mode"
.endm
.macro __tickrv_fence text
    __tickrv_named fence, \text, "some of the letters iorw"
.endm
.macro __tickrv_number text
    .set .Ltickrv.value, \text + 0
.endm

/* There are no string variables, so a macro holds the text: calling it adds to the text, or hands it on. */
.macro __tickrv_held
.endm
.macro __tickrv_hold text
    .purgem __tickrv_held
    .macro __tickrv_held more, then=__tickrv_hold
        \then "\text\more"
    .endm
.endm

/* Reads OFFSET(BASE) into .Ltickrv.offset, with the macro `reader`, and .Ltickrv.value. */
.macro __tickrv_address text, reader
    .set .Ltickrv.length, 0
    .set .Ltickrv.open, -1
    .irpc letter, "\text"
        .ifc "\letter","("
            .set .Ltickrv.open, .Ltickrv.length
        .endif
        .set .Ltickrv.length, .Ltickrv.length + 1
    .endr
    .if .Ltickrv.open < 0
        .error "`\text' is not an address, such as 0(a0)"
        .exitm
    .endif
    .set .Ltickrv.place, 0
    __tickrv_hold ""
    .irpc letter, "\text"
        .if .Ltickrv.place == .Ltickrv.open
            __tickrv_held "", \reader
            .set .Ltickrv.offset, .Ltickrv.value
            __tickrv_hold ""
        .elseif .Ltickrv.place + 1 < .Ltickrv.length
            __tickrv_held "\letter"
        .endif
        .set .Ltickrv.place, .Ltickrv.place + 1
    .endr
    __tickrv_held "", __tickrv_x
.endm

