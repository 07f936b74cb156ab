export const id=8547,ids=[8547],modules={58547:(module=>{module.exports=eval("require")("../release/bundle.ts")})};
