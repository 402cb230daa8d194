/** True only if the two types are identical, so `any` and a wider or narrower type all fail. */
export type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

export type Check<Facts extends true[]> = Facts;
