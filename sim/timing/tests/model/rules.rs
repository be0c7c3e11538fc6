//! What each kind of setting costs, and what the cycles are charged to.

use tickrv_isa::Class::*;
use tickrv_timing::{Cause, Core, Issue, Outcome};

use crate::{Step, builtin, computes, cycles, described, lasting, run, step};

#[test]
fn each_cycle_goes_to_its_cause() {
    let (branch, _) = step(Branch, None, Some(5));
    let (store, _) = step(Store, None, Some(2));
    let steps = [
        computes(Load, 5, 2),
        computes(MultiplyHigh, 6, 5),
        lasting(20, computes(Divide, 7, 6)),
        (branch, Outcome { taken: true, ..Outcome::default() }),
        step(Jump, Some(0), None),
        lasting(19, computes(FloatDivide, 33, 34)),
        computes(FloatAdd, 35, 33),
        (store, Outcome { data_wait: 3, ..Outcome::default() }),
        computes(Alu, 5, 0),
    ];
    let mut parts = run(&builtin("cv32e40p"), &steps).0.parts().to_vec();
    parts.retain(|&(_, cycles)| cycles > 0);
    let expected = [
        (Cause::Issue, 9),
        (Cause::LoadUse, 1),
        (Cause::Branch, 2),
        (Cause::Jump, 1),
        (Cause::Multiply, 4),
        (Cause::Divide, 19),
        (Cause::Float, 18),
        (Cause::MemoryWait, 3),
    ];
    assert_eq!(parts, expected);
}

#[test]
fn a_result_delay_shrinks_with_distance() {
    let core = described("[hazards]\nresult_delay = { mul = 2 }");
    let (product, other, user) = (computes(Multiply, 5, 1), computes(Alu, 6, 1), computes(Alu, 7, 5));
    assert_eq!(cycles(&core, &[product, user]), 4);
    assert_eq!(cycles(&core, &[product, other, user]), 4);
    assert_eq!(cycles(&core, &[product, other, other, other, user]), 5);
    assert_eq!(cycles(&core, &[computes(Multiply, 0, 1), computes(Alu, 7, 0)]), 2);
}

#[test]
fn units_overlap_each_other_and_later_instructions() {
    let core = described("[cycles]\nmul = 5\ndiv = 10\n[[unit]]\nclasses = ['mul']\n[[unit]]\nclasses = ['div']");
    let (quotient, product) = (computes(Divide, 5, 1), computes(Multiply, 6, 1));
    assert_eq!(cycles(&core, &[quotient, product, computes(Alu, 7, 1)]), 3);
    assert_eq!(cycles(&core, &[quotient, product, computes(Alu, 7, 6)]), 7);
    assert_eq!(cycles(&core, &[quotient, product, computes(Alu, 7, 5)]), 11);
    assert_eq!(cycles(&core, &[quotient, computes(Alu, 5, 1)]), 11);
    assert_eq!(cycles(&core, &[quotient, computes(Divide, 6, 1)]), 11);
}

#[test]
fn a_class_that_is_left_out_takes_after_its_kin() {
    let core = described("[cycles]\nalu = 2\nload = 3\ndiv = '4 + rs2'\njump = 5");
    let alone = |class| cycles(&core, &[computes(class, 5, 1)]);
    assert_eq!([Multiply, Store, JumpRegister].map(alone), [2, 3, 5]);
    assert_eq!(core.latency(DivideUnsigned).unwrap().evaluate([0, 3, 0, 0]), 7);
}

#[test]
fn a_custom_latency_replaces_the_class() {
    let (mut issue, outcome) = lasting(7, computes(MultiplyHigh, 5, 1));
    issue.own_latency = true;
    let cost = run(&builtin("cv32e40p"), &[(issue, outcome)]).0;
    assert_eq!(cost.total(), 7);
    assert!(cost.parts().contains(&(Cause::Custom, 6)));
}

/// What one more of `step` adds to a long run of them.
fn period(core: &Core, step: Step) -> u32 {
    (cycles(core, &[step; 40]) - cycles(core, &[step; 20])) / 20
}

#[test]
fn a_bus_has_two_transfers_under_way_or_one() {
    let (issue, outcome) = step(Store, None, Some(2));
    let slow_store = (issue, Outcome { data_wait: 2, ..outcome });
    let slow_fetch = (Issue { fetch_wait: 2, ..Issue::new(Alu, 0) }, outcome);
    for (is_single, expected) in [(false, 2), (true, 3)] {
        let core = described(&format!(
            "fetch.queue = 4\npipeline = {{ write_back_stage = true, one_outstanding = {is_single} }}"
        ));
        assert_eq!([slow_store, slow_fetch].map(|step| period(&core, step)), [expected; 2]);
    }
}

#[test]
fn on_a_shared_bus_an_access_holds_the_queue_up() {
    let mut core = described("fetch.queue = 2");
    core.shared_bus = true;
    assert_eq!([Alu, Load].map(|class| period(&core, computes(class, 5, 2))), [1, 2]);
}

#[test]
fn only_a_stores_data_can_come_late() {
    let store = |sources| (Issue { sources, ..Issue::new(Store, 0) }, Outcome::default());
    let users = [store([Some(2), Some(5), None]), store([Some(5), Some(5), None]), computes(Alu, 6, 5)];
    for (is_late, expected) in [(false, [3, 3, 3]), (true, [2, 3, 3])] {
        let core = described(&format!("[hazards]\nresult_delay.load = 1\nlate_store_data = {is_late}"));
        assert_eq!(users.map(|user| cycles(&core, &[computes(Load, 5, 2), user])), expected);
    }
}

#[test]
fn a_sequence_is_fetched_once() {
    let last = Issue { address: 2, length: 2, fetch_wait: 5, ..Issue::new(Alu, 0) };
    let [part, last] = [Issue { is_partial: true, ..last }, last].map(|issue| (issue, Outcome::default()));
    for settings in ["", "fetch.queue = 2", "fetch.high_half = 'refetched'", "pipeline.model = 'three-stage'"] {
        let core = described(settings);
        assert_eq!(cycles(&core, &[part, part, part, last]), cycles(&core, &[last]) + 3, "{settings}");
    }
}
